"""Compare the predictions of emulated boards with the desktop's: compare.py DESKTOP BOARD..."""

import json
import sys
from pathlib import Path

MIN_AGREEMENT = 0.999  # fraction of glyphs

desktop, *boards = (json.loads(Path(name).read_text()) for name in sys.argv[1:])
print(f"desktop: {desktop['setup']}")
has_failed = False
for board in boards:
    glyph_count = len(desktop["classes"])
    match_count = sum(map(int.__eq__, board["classes"], desktop["classes"]))
    has_same_text = board["texts"] == desktop["texts"]
    has_failed |= match_count < MIN_AGREEMENT * glyph_count or not has_same_text
    print(
        f"{board['setup']}: same class for {match_count}/{glyph_count} glyphs; "
        f"same text for the bundled image: {has_same_text}"
    )
sys.exit(has_failed)
