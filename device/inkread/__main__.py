from inkread.cli import main

raise SystemExit(main())
