"""Read handwritten numbers from images and camera frames.

>>> import inkread
>>> inkread.Reader().read("photo.jpg").text
'12.5 -7\\n300'
"""

from importlib import import_module

__version__ = "0.1.0"
__all__ = [
    "Box",
    "Cell",
    "Digit",
    "InkreadError",
    "Number",
    "Reader",
    "Reading",
    "ReadingEvent",
    "ReadingState",
    "Region",
    "RegionResult",
    "Table",
    "watch",
]

TYPE_CHECKING = False  # importing typing would slow `inkread --help` by a third
if TYPE_CHECKING:
    from inkread.errors import InkreadError
    from inkread.geometry import Box
    from inkread.reader import Reader
    from inkread.regions import Region, RegionResult
    from inkread.results import Digit, Number, Reading
    from inkread.streaming.events import ReadingEvent, ReadingState
    from inkread.streaming.runner import watch
    from inkread.tables.results import Cell, Table

_EXPORTS_BY_MODULE = {
    "errors": ["InkreadError"],
    "geometry": ["Box"],
    "reader": ["Reader"],
    "regions": ["Region", "RegionResult"],
    "results": ["Digit", "Number", "Reading"],
    "streaming.events": ["ReadingEvent", "ReadingState"],
    "streaming.runner": ["watch"],
    "tables.results": ["Cell", "Table"],
}


def __getattr__(name: str) -> object:
    # Exports are imported on first use, so that the command line starts without numpy and OpenCV.
    for module, names in _EXPORTS_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"inkread.{module}"), name)
    raise AttributeError(f"module 'inkread' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
