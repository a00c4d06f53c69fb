"""The user's samples in a run of `teach`, which `train --resume` needs."""

import numpy as np

from inkread.geometry import RotatedBox
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.strings import LabeledLine
from inkread_train.runs.directory import RunDirectory

UserSamples = GlyphDataset | list[LabeledLine]
GLYPHS_NAME, LINES_NAME = "taught", "taught-lines"
LINE_KEYS = ("texts", "has_marks", "regions", "images", "image_ends")


def save_user_samples(run: RunDirectory, samples: UserSamples) -> None:
    if isinstance(samples, GlyphDataset):
        run.save_arrays(GLYPHS_NAME, {"images": samples.images, "labels": samples.labels})
        return
    texts, images, regions, has_marks = zip(*samples, strict=True)
    content, image_ends = (
        np.frombuffer(b"".join(images), np.uint8),
        np.cumsum(list(map(len, images))),
    )
    arrays = (texts, has_marks, np.array(regions, float), content, image_ends)
    run.save_arrays(LINES_NAME, dict(zip(LINE_KEYS, arrays, strict=True)), compress=False)


def load_user_samples(run: RunDirectory) -> UserSamples | None:
    if (run.path / f"{GLYPHS_NAME}.npz").exists():
        return GlyphDataset.from_glyphs(
            GLYPHS_NAME, *run.load_arrays(GLYPHS_NAME, "images", "labels")
        )
    if not (run.path / f"{LINES_NAME}.npz").exists():
        return None
    texts, has_marks, regions, content, image_ends = run.load_arrays(LINES_NAME, *LINE_KEYS)
    images = np.split(content, image_ends[:-1])
    return [
        LabeledLine(text, image.tobytes(), RotatedBox(*region), is_marked)
        for text, image, region, is_marked in zip(
            texts.tolist(), images, regions.tolist(), has_marks.tolist(), strict=True
        )
    ]
