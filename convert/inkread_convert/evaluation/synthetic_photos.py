"""A new model beside the bundled one, on a fixed set of synthetic photos."""

from pathlib import Path

from inkread.charset import UNREADABLE
from inkread.reader import Reader
from inkread_convert.evaluation.image_metrics import count_digit_errors

PHOTO_COUNT = 40


def compare_with_bundled_model(model_path: Path, kind: str) -> dict[str, int]:
    """Return the number of photos, and how many each model reads exactly, by their JSON keys."""
    from inkread_train.synth.test_photos import render_test_photos

    photos = render_test_photos(PHOTO_COUNT)

    def count_exact(reader: Reader) -> int:
        pairs = ((digits, reader.read(image).text) for image, digits in photos)
        return sum(
            UNREADABLE not in text and count_digit_errors(digits, text).rate == 0
            for digits, text in pairs
        )

    reader = Reader(ink_model=model_path) if kind == "ink" else Reader(model_path)
    return {
        "count": len(photos),
        "exact": count_exact(reader),
        "bundled_exact": count_exact(Reader()),
    }


def format_photo_comparison(counts: dict[str, int]) -> str:
    return (
        f"Synthetic photos read exactly: {counts['exact']} of {counts['count']} with this model, "
        f"{counts['bundled_exact']} with the bundled model"
    )
