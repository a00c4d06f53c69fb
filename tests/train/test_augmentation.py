import numpy as np

from inkread_train.augmentation.glyph import augment_glyphs
from inkread_train.recipes.schema import AugmentationConfig


def test_negligible_augmentation_is_the_identity(digits):
    glyphs, config = digits.images[:40], AugmentationConfig(shift=1e-9)
    np.testing.assert_array_equal(augment_glyphs(glyphs, config, np.random.default_rng(0)), glyphs)


def test_augmentation_does_not_leak_between_glyphs(digits):
    glyphs, config = digits.images[:40].copy(), AugmentationConfig(45, 0.3, 0.5, 0.3, 1, 0.4)
    glyphs[::2] = 0
    augmented = augment_glyphs(glyphs, config, np.random.default_rng(0))
    assert not augmented[::2].any()
    assert (augmented[1::2] != glyphs[1::2]).any(axis=(1, 2)).all()
