"""Write the accuracy test's fixture: fields rendered from writers that training holds out.

python train/bundled/render_test_fields.py tests/fixtures/held_out_fields.zip SOURCE...
"""

import sys
from zipfile import ZipFile

from inkread.charset import DIGITS, UNREADABLE
from inkread.imaging.codec import encode_image
from inkread.layout.number_parser import extract_number_text
from inkread_train.data.loader import load_datasets
from inkread_train.synth.corpus import Corpus, select_held_out
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.composer import SceneComposer

FIELD_COUNT = 150


def write_test_fields(path: str, sources: list[str]) -> None:
    """Each image's name in the zip file is its index, and its comment is the expected text."""
    dataset = load_datasets(sources)
    held_out = dataset.select_samples(select_held_out(dataset.writers.tolist()))
    bank, sampler = ShapeBank(Corpus(held_out, single_writer=True)), RandomSampler("fields")
    with ZipFile(path, "w") as archive:
        while len(archive.filelist) < FIELD_COUNT:
            scene = SceneComposer(bank, sampler).compose_field(6, sampler.uniform(20, 32))
            labels = "".join(" " * t.starts_word + t.label for t in scene.lines[0].tokens)
            if len(scene.lines) == 1 and UNREADABLE not in labels and set(labels) & set(DIGITS):
                name = f"{len(archive.filelist)}.jpg"
                archive.writestr(name, encode_image(scene.gray_image, ".jpg", 80))
                archive.getinfo(name).comment = extract_number_text(labels).encode()


if __name__ == "__main__":
    write_test_fields(sys.argv[1], sys.argv[2:])
