"""Named regions of an image, their constraints, and their results."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from inkread.array_types import ImageArray
from inkread.charset import UNREADABLE
from inkread.errors import InkreadError, UsageError
from inkread.geometry import Box
from inkread.imaging.clipping import is_writing_clipped
from inkread.results import Reading

REGION_SYNTAX = "NAME=X,Y,W,H[,digits=N][,decimals=N][,min=V][,max=V][,unit=TEXT]"
NAME_PATTERN = re.compile(r"\w[\w-]{0,39}")  # a name becomes part of an MQTT topic
UNIT_PATTERN = re.compile(r"[^,:=\x00-\x1f]{1,20}")
MAX_REGION_COUNT = 200
NOT_THIS_FORM = "the image does not match the template"
OUTSIDE_IMAGE = "the region extends beyond the image"
_OPTION_TYPES = {"digits": int, "decimals": int, "min": float, "max": float, "unit": str}


@dataclass(frozen=True)
class Region:
    """A named rectangle to read, with optional constraints on its text.

    `box` is (x, y, width, height) in pixels. Raises InkreadError for an invalid argument.
    """

    name: str
    box: Box
    digits: int | None = None  # the total digit count, decimals included
    decimals: int | None = None
    min: float | None = None
    max: float | None = None
    unit: str | None = None  # labels the value in Home Assistant; not a constraint

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and NAME_PATTERN.fullmatch(self.name)):
            raise UsageError(
                f"a region name must be 1 to 40 letters, digits, _ and -, got {self.name!r}"
            )
        try:
            box = Box(*(round(float(value)) for value in self.box))
        except (TypeError, ValueError, OverflowError):
            box = Box(0, 0, 0, 0)
        if box.x < 0 or box.y < 0 or box.width < 1 or box.height < 1:
            raise UsageError(
                f"region {self.name} needs X and Y from 0, and W and H from 1, got {self.box!r}"
            )
        object.__setattr__(self, "box", box)
        self._validate_options()

    def _validate_options(self) -> None:
        for key, lowest in (("digits", 1), ("decimals", 0)):
            value = getattr(self, key)
            if value is not None and not (type(value) is int and value >= lowest):
                raise UsageError(
                    f"region {self.name}: {key} must be an integer from {lowest}, got {value!r}"
                )
        for key in ("min", "max"):
            value = getattr(self, key)
            if value is not None and (not hasattr(value, "__float__") or math.isnan(value)):
                raise UsageError(f"region {self.name}: {key} must be a number, got {value!r}")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise UsageError(f"region {self.name} has its min above its max. Swap them")
        if self.unit is not None and not UNIT_PATTERN.fullmatch(str(self.unit)):
            raise UsageError(
                f"region {self.name}: unit must be 1 to 20 characters other than , : and =, "
                f"got {self.unit!r}"
            )

    @classmethod
    def parse(cls, text: str) -> "Region":
        """Parse REGION_SYNTAX, the value of --roi."""
        name, _, rest = (part.strip() for part in text.partition("="))
        parts = [part.strip() for part in re.split("[,:]", rest)]
        try:
            box = Box(*map(int, parts[:4]))
            pairs = (part.split("=") for part in parts[4:])
            options = {key: _OPTION_TYPES[key](value) for key, value in pairs}
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"cannot parse the region {text!r}. Write {REGION_SYNTAX}") from error
        return cls(name, box, **options)

    def __str__(self) -> str:
        options = [
            f"{key}={value}" if key == "unit" else f"{key}={value:.15g}"
            for key in _OPTION_TYPES
            if (value := getattr(self, key)) is not None
        ]
        return f"{self.name}={','.join([*map(str, self.box), *options])}"

    def crop(self, gray_image: ImageArray) -> ImageArray:
        """Return the part of `gray_image` inside this region. Raises InkreadError if empty."""
        x, y, width, height = self.box
        image_height, image_width = gray_image.shape[:2]
        if x >= image_width or y >= image_height:
            raise InkreadError(
                f"region {self.name} lies outside the {image_width}x{image_height} image. "
                "Give --roi in that image's pixels"
            )
        return gray_image[y : y + height, x : x + width]

    def find_constraint_violation(self, text: str) -> str | None:
        """Return the first constraint that `text` violates, as a phrase, or None."""
        if (self.digits, self.decimals, self.min, self.max) == (None,) * 4:
            return None
        if not (match := re.fullmatch(r"-?(\d*)(?:[.,](\d+))?(?<=\d)", text)):
            return "expected one number"
        integer_part, decimals, value = match[1], match[2] or "", float(text.replace(",", "."))
        if self.digits not in (None, len(integer_part + decimals)):
            return f"expected {self.digits} digits"
        if self.decimals not in (None, len(decimals)):
            return f"expected {self.decimals} decimals"
        if self.min is not None and value < self.min:
            return f"expected at least {self.min:.15g}"
        if self.max is not None and value > self.max:
            return f"expected at most {self.max:.15g}"
        return None


class RegionResult(NamedTuple):
    """The reading of one region, or of the whole image if `region` is None."""

    region: Region | None
    reading: Reading
    problem: str | None = None  # a reason to flag the result that its text does not show

    @classmethod
    def from_crop(
        cls, region: Region | None, reading: Reading, gray_image: ImageArray
    ) -> "RegionResult":
        """Build the result from the `reading` of `region.crop(gray_image)`."""
        if region is None:
            return cls(None, reading)
        size = (gray_image.shape[1], gray_image.shape[0])
        reading = reading.transform_boxes(size, origin=region.box[:2])
        if region.box.clip_to_size(*size) != region.box:
            return cls(region, reading, OUTSIDE_IMAGE)
        if is_writing_clipped(gray_image, region.box, reading):
            return cls(region, reading, "the region's edge cuts writing")
        return cls(region, reading)

    @property
    def name(self) -> str:
        """The region's name, or "" for the whole image."""
        return self.region.name if self.region else ""

    @property
    def text(self) -> str:
        """The text of `reading`."""
        return self.reading.text

    @property
    def flag_reason(self) -> str | None:
        """Why the text should not be trusted, or None."""
        text = self.text
        if self.problem:
            return self.problem
        if UNREADABLE in text:
            return "a mark cannot be read"
        return self.region.find_constraint_violation(text) if self.region and text else None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object of this result."""
        return {
            **({"region": self.name} if self.region else {}),
            **self.reading.to_dict(),
            "doubtful": bool(self.flag_reason),
            "doubt": self.flag_reason,
        }

    def __str__(self) -> str:
        if not self.region:
            return self.text
        suffix = f" (doubtful: {self.flag_reason})" if self.flag_reason else ""
        return f"{self.name}: {' / '.join(self.text.splitlines())}{suffix}".rstrip()


def check_regions(regions: Sequence[Region]) -> None:
    """Raise UsageError if `regions` has duplicate names or more than MAX_REGION_COUNT items."""
    if not all(isinstance(region, Region) for region in regions):
        raise UsageError("regions must be a list of inkread.Region")
    if len(regions) > MAX_REGION_COUNT:
        raise UsageError(f"got {len(regions)} regions. Give at most {MAX_REGION_COUNT}")
    names = [region.name for region in regions]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two regions are named {duplicates[0]}. Give each a unique name")


def parse_regions(texts: Sequence[str]) -> list[Region]:
    """Parse and check the values of --roi."""
    regions = [Region.parse(text) for text in texts]
    check_regions(regions)
    return regions
