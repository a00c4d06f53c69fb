"""Modules import only from their own layer or a lower one, and never in a cycle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# From the highest layer to the lowest. Packages are ordered in the same way.
LAYERS = {
    "convert/inkread_convert": [
        "commands",
        "tuning personalization",
        "evaluation",
        "conversion",
        "tflite latency isolation",
    ],
    "train/inkread_train": [
        "commands bundle",
        "training",
        "reports",
        "tasks",
        "models synth",
        "augmentation",
        "runs metrics",
        "data",
        "recipes",
        "backend validation",
    ],
    "device/inkread": [
        "__main__ cli commands",
        "streaming batch page_reader timing",
        "output regions tables forms",
        "reader pipeline",
        "layout",
        "recognition",
        "detection",
        "inference imaging",
        "config results geometry charset errors array_types utils assets",
    ],
}
LAYER_INDICES = {
    f"{Path(directory).name}.{name}": index
    for index, (directory, names) in enumerate(
        (directory, names) for directory, layers in LAYERS.items() for names in layers
    )
    for name in names.split()
}
# Reader.read_regions and Reader.read_tables are public, and import their stages when called.
FACADE_IMPORTS = {"inkread.reader": ("inkread.regions", "inkread.forms", "inkread.tables")}
TRAINING_LIBRARIES = {"tensorflow", "keras", "pandas", "matplotlib", "pydantic"}


def get_component(module):
    return ".".join(module.split(".")[:2])


@pytest.fixture(scope="module")
def imports():
    """Map each module to those that it imports anywhere: also in functions and for types."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]).removesuffix(".__init__"): path
        for directory in LAYERS
        for path in (ROOT / directory).rglob("*.py")
    }
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                graph[module] |= {name if name in paths else node.module for name in names}
    return graph


@pytest.fixture(scope="module")
def internal_imports(imports):
    """The top-level packages are left out: `inkread` only exports names, lazily."""
    return {
        module: {
            name
            for name in names
            if name in imports
            and "." in name
            and not name.startswith(FACADE_IMPORTS.get(module, ()))
        }
        for module, names in imports.items()
        if "." in module
    }


def test_every_module_has_a_layer(internal_imports):
    assert set(map(get_component, internal_imports)) == set(LAYER_INDICES)


def test_no_module_imports_from_a_higher_layer(internal_imports):
    violations = [
        f"{module} imports {name}"
        for module, names in internal_imports.items()
        for name in names
        if LAYER_INDICES[get_component(name)] < LAYER_INDICES[get_component(module)]
    ]
    assert violations == []


def test_imports_have_no_cycle(internal_imports):
    assert set(TopologicalSorter(internal_imports).static_order()) == set(internal_imports)


def test_device_package_imports_no_training_library(imports):
    violations = [
        f"{module} imports {name}"
        for module, names in imports.items()
        for name in names
        if module.split(".")[0] == "inkread" and name.split(".")[0] in TRAINING_LIBRARIES
    ]
    assert violations == []
