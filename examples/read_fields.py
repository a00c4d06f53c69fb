"""Read two named fields of a 640x480 form, each checked against its constraints.

usage: python read_fields.py IMAGE
"""

import sys

import inkread

regions = [
    inkread.Region("student", inkread.Box(40, 40, 400, 120), digits=4),
    inkread.Region("score", inkread.Box(40, 240, 400, 120), max=50),
]
for name, result in inkread.Reader().read_regions(sys.argv[1], regions).items():
    print(f"{name}: {result.text} ({result.flag_reason or 'ok'})")
