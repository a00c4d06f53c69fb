import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from helpers.external_models import build_external_model
from helpers.system import find_executable
from inkread.inference.metadata import ModelMetadata
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import BUNDLED_MODEL_NAMES, resolve_model_path
from inkread_convert.tflite.c_header import format_c_header
from inkread_convert.tflite.compatibility import find_compatibility_errors
from inkread_convert.tflite.flatbuffer import OPERATOR_NAMES
from inkread_convert.tflite.supported_operators import MICRO_RESOLVER_METHODS
from inkread_train.backend import keras, tf


def run_c_program(header, statements):
    Path("model.h").write_text(header)
    Path("main.c").write_text(
        f'#include <stdio.h>\n#include "model.h"\nint main(void) {{ {statements} }}'
    )
    flags = ["-std=c11", "-Wall", "-Werror"]
    subprocess.run([find_executable("gcc"), *flags, "main.c", "-o", "main"], check=True)
    return subprocess.check_output(["./main"])


def test_dynamic_range_export_is_incompatible(digits):
    converter = tf.lite.TFLiteConverter.from_keras_model(build_external_model(digits))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    errors = " ".join(find_compatibility_errors(converter.convert(), "int8"))
    assert "FULLY_CONNECTED version 12" in errors and "still float" in errors


def test_bundled_models_are_small_and_compatible():
    contents = {name: resolve_model_path(name).read_bytes() for name in BUNDLED_MODEL_NAMES}
    assert len(contents["glyph"]) < 100_000 and sum(map(len, contents.values())) < 2_000_000
    for content in contents.values():
        assert find_compatibility_errors(content, "int8") == []


def test_c_header_compiles_and_the_model_runs_in_its_arena(run_cli, edge_run, mnist_file, digits):
    options = ["--data", mnist_file, "--out", "my model;.tflite", "--c-array"]
    assert run_cli("convert", edge_run, *options).status == 0
    header = Path("my model;.h").read_text()
    content = run_c_program(header, "fwrite(inkread_my_model, 1, inkread_my_model_len, stdout);")
    assert content == Path("my model;.tflite").read_bytes()

    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    arena_size = int(re.search(r"ARENA_SIZE (\d+)", header)[1])
    interpreter, predictions = micro.Interpreter.from_bytes(content, arena_size=arena_size), []
    for image in digits.images[:50]:
        interpreter.set_input((image ^ 128).view(np.int8)[None, ..., None], 0)
        interpreter.invoke()
        predictions.append(interpreter.get_output(0).argmax())
    expected = TFLiteModel(content, "").predict_glyphs(digits.images[:50]).argmax(axis=1)
    assert (predictions == expected).mean() >= 0.98


def test_c_header_gives_the_input_shape_and_literal_classes():
    classes = '0123456789"\\*/??/\né'
    content = resolve_model_path("glyph").read_bytes()
    output = run_c_program(
        format_c_header(content, "a", ModelMetadata(classes=classes)),
        "int shape[INKREAD_A_INPUT_RANK] = INKREAD_A_INPUT_SHAPE;"
        'printf("%d %d %s", shape[1], shape[3], INKREAD_A_CLASSES);',
    )
    assert output.decode() == f"28 1 {classes}"


def test_c_array_rejects_an_operator_that_tflite_micro_lacks(run_cli, digits, mnist_file):
    model = build_external_model(digits)
    model.get_layer("hidden").activation = keras.activations.gelu
    model.save("a.keras")
    result = run_cli("convert", "a.keras", "--data", mnist_file, "--c-array")
    assert result.status == 1 and "FAIL: TFLite Micro (--c-array) has no GELU" in result.out
    assert [path.name for path in Path().iterdir()] == ["a.keras"]


def test_micro_operators_match_the_kernels_of_the_installed_runtime():
    library = pytest.importorskip("tflite_micro.python.tflite_micro._runtime").__file__
    symbols = re.findall(rb"Register_([A-Z0-9_]+)Ev", Path(library).read_bytes())
    kernels = {symbol.decode() for symbol in symbols} & set(OPERATOR_NAMES.values())
    assert set(MICRO_RESOLVER_METHODS) <= kernels
    names = ("CONV_2D", "L2_POOL_2D", "BATCH_MATMUL", "PADV2", "CUMSUM")
    assert [MICRO_RESOLVER_METHODS[name] for name in names] == [
        "AddConv2D",
        "AddL2Pool2D",
        "AddBatchMatMul",
        "AddPadV2",
        "AddCumSum",
    ]
