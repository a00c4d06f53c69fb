"""Print each stable reading of a camera, stream or video. Stop it with Ctrl-C.

usage: python watch_camera.py [SOURCE]
"""

import sys

import inkread

source = sys.argv[1] if len(sys.argv) > 1 else None  # None is the default camera
with inkread.watch(source) as events:
    for event in events:
        if event.text and not event.doubtful:
            print(event.time, event.text)
