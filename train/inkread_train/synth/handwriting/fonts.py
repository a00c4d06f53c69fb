"""The installed fonts that synthesis uses. docs/training.md lists their packages."""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkread.array_types import ImageArray
from inkread_train.synth.sampler import RandomSampler

FONT_DIRECTORY = Path("/usr/share/fonts")
FONT_SIZE = 56
# File-name patterns, one for each family.
HANDWRITTEN = (
    "ComicNeue-* dkg* Breip.* BecauseWe* DancingScript-* Ecolier-court* femkeklaver* Humor-Sans* "
    "KaushanScript-* kiloji.* KleeOne-* Kristi* Rufscript* setofont.* TomsonTalks* YOzRS_.* "
    "YuseiMagic-* Delphine* SteveHand*"
)
CURSIVE = "DancingScript-* Ecolier-court* Kristi* KaushanScript-* Breip.* dkg* Z003*"
JAPANESE = "kiloji.* KleeOne-* setofont.* YOzRS_.* YuseiMagic-*"  # handwritten; also Cyrillic
PRINTED = (
    "DejaVuSans* DejaVuSerif* LiberationSans* LiberationSerif* LiberationMono* OpenSans-* "
    "NimbusMonoPS-* NimbusSans* C059-* URWGothic-* URWBookman-* P052-* NimbusRoman-* ComicNeue-*"
)
SEVEN_SEGMENT = "DSEG7Classic* DSEG7Modern*"
DEFAULT_FONT = ""  # Pillow's own font, which is used when no pattern matches


class TypesetText(NamedTuple):
    """A bitmap, its offset from the origin on the ascender line, and its advance, in pixels."""

    bitmap: ImageArray
    left: int
    top: int
    advance: float


@cache
def find_font_families(patterns: str) -> list[list[str]]:
    installed = sorted(FONT_DIRECTORY.rglob("*.[ot]tf"))
    families = [[str(p) for p in installed if p.match(pattern)] for pattern in patterns.split()]
    return [files for files in families if files] or [[DEFAULT_FONT]]


def sample_font(patterns: str, sampler: RandomSampler) -> str:
    return sampler.choice(sampler.choice(find_font_families(patterns)))


@lru_cache(16384)
def typeset_text(font_file: str, text: str) -> TypesetText:
    font = _load_font(font_file)
    left, top, right, bottom = (int(edge) for edge in font.getbbox(text))
    image = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(image).text((-left, -top), text, 255, font)
    return TypesetText(np.asarray(image), left, top, font.getlength(text))


@cache
def _load_font(file: str) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.truetype(file, FONT_SIZE) if file else ImageFont.load_default(FONT_SIZE)
