import pytest

from inkread_train.models.builder import build_model
from inkread_train.recipes.loader import load_recipe


@pytest.mark.parametrize(
    ("name", "parameter_count"), [("compact-cnn", 62_250), ("prelu-cnn", 771_818)]
)
def test_reference_architecture_has_its_published_size(name, parameter_count):
    assert build_model(load_recipe(name), (28, 28), 10, None).count_params() == parameter_count
