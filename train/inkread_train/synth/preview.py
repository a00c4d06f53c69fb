"""Captioned synthetic samples, for `inkread synth`."""

from inkread.array_types import ImageArray
from inkread.charset import DIGITS, OTHER, STRIP_CLASSES
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.generators.glyph import GlyphGenerator
from inkread_train.synth.generators.strip import StripGenerator
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.composer import SceneComposer


def generate_examples(
    kind: str, corpus: Corpus, seed: int, count: int
) -> list[tuple[ImageArray, str]]:
    """Return `count` pairs of image and caption. `kind` is "scene", "glyph" or "strip"."""
    sampler = RandomSampler(seed)
    if kind == "scene":
        bank = ShapeBank(corpus)
        heights = [sampler.sample_log_uniform(12, 90) for _ in range(count)]
        scenes = (
            SceneComposer(bank, sampler).compose_page((224, 256), height) for height in heights
        )
        return [(scene.gray_image, "") for scene in scenes]
    if kind == "glyph":
        images, labels = GlyphGenerator(corpus).generate(sampler, count)[0]
        return [
            (image, (DIGITS + OTHER)[label]) for image, label in zip(images, labels, strict=True)
        ]
    return [
        (image, "".join(STRIP_CLASSES[int(index)] for index in rows[:, 0] if index >= 0))
        for bucket in StripGenerator(corpus).generate(sampler, count)
        for image, rows in zip(*bucket, strict=True)
    ]
