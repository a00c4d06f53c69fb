import pytest

pytest.register_assert_rewrite("helpers.cli", "helpers.system")
