"""Calibrate, quantize, validate, and write the model only if validation passes."""

from dataclasses import dataclass, replace
from pathlib import Path

from inkread.array_types import Array, ImageArray
from inkread.inference.model import TFLiteModel
from inkread.utils.atomic_write import write_file
from inkread_convert.conversion.datasets import ConversionDatasets, load_conversion_datasets
from inkread_convert.conversion.exporter import export_tflite
from inkread_convert.conversion.float_model import FloatModel
from inkread_convert.conversion.layer_error import find_highest_error_layer
from inkread_convert.conversion.range_calibration import quantize_with_clipped_ranges
from inkread_convert.conversion.validation import (
    DEFAULT_MAX_DROP,
    ConversionResult,
    compare_outputs,
)
from inkread_convert.latency import measure_latency
from inkread_convert.tflite.compatibility import find_compatibility_errors
from inkread_convert.tflite.flatbuffer import embed_metadata, get_operator_versions, unpack_model
from inkread_train.metrics import decode_predictions, score_matches
from inkread_train.runs.directory import RunDirectory


def convert_run(run: RunDirectory, max_drop: float = DEFAULT_MAX_DROP) -> ConversionResult:
    """Convert the model of `run` to int8, and validate it on the run's held-out samples."""
    model = FloatModel.load(run.keras_model_path, run)
    datasets = load_conversion_datasets(run)
    return convert_model(model, datasets, run.tflite_model_path, max_drop=max_drop)


def convert_model(
    model: FloatModel,
    datasets: ConversionDatasets,
    output_path: Path,
    precision: str = "int8",
    max_drop: float = DEFAULT_MAX_DROP,
    for_micro: bool = False,
) -> ConversionResult:
    """Convert `model`, and write it to `output_path` only if the result's `passed` is True.

    `max_drop` is in percentage points. `for_micro` also requires TFLite Micro's operator set.
    """
    model.calibrate_confidence(datasets.validation)
    calibration_inputs = model.prepare_inputs(datasets.calibration)
    float_outputs = model.predict_batch(datasets.test.images)

    def validate_content(content: bytes) -> _Candidate:
        converted = _load_converted_model(model, content)
        images, labels = datasets.test
        comparison = compare_outputs(
            model.metadata, float_outputs, _predict(converted, images), labels
        )
        measured = {
            "precision": precision,
            "count": comparison.sample_count,
            "accuracy": round(comparison.accuracy, 5),
            "float_accuracy": round(comparison.float_accuracy, 5),
        }
        metadata = replace(model.metadata, measured=measured)
        file_content = embed_metadata(content, metadata)
        result = ConversionResult(
            source_path=model.path,
            output_path=output_path,
            precision=precision,
            max_drop=max_drop,
            metadata=metadata,
            test_set_name=datasets.test_set_name,
            is_overlap_known=datasets.is_overlap_known,
            comparison=comparison,
            sizes=(model.size_bytes, len(file_content)),
            latencies=(
                # oneDNN can take 100 times as long for one strip or scene as for two.
                measure_latency(model.predict_batch, images, 1 if metadata.kind == "glyph" else 2),
                measure_latency(lambda batch: _predict(converted, batch), images),
            ),
            operator_versions=get_operator_versions(unpack_model(file_content)),
            compatibility_errors=find_compatibility_errors(file_content, precision, for_micro),
        )
        return _Candidate(result, file_content)

    content = _export_model(model, precision, calibration_inputs)
    candidate = validate_content(content)
    result = candidate.result
    if precision == "int8" and not (result.passed or result.compatibility_errors):
        percentile, clipped_content = _select_clipped_model(model, datasets, calibration_inputs)
        clipped = validate_content(clipped_content)
        if (clipped.result.passed, clipped.result.comparison.change) > (
            False,
            result.comparison.change,
        ):
            candidate, result = clipped, replace(clipped.result, clip_percentile=percentile)
        tuning_inputs = model.prepare_inputs(datasets.tuning.images)
        layer_name = find_highest_error_layer(model, content, tuning_inputs)
        result = replace(result, highest_error_layer=layer_name)
    if result.passed:
        write_file(output_path, candidate.content)
    return result


@dataclass(frozen=True)
class _Candidate:
    result: ConversionResult
    content: bytes  # with metadata


def _export_model(model: FloatModel, precision: str, calibration_inputs: Array) -> bytes:
    content = export_tflite(model, precision, calibration_inputs)
    if precision != "int8" or "MUL" not in get_operator_versions(unpack_model(content)):
        return content
    # TensorFlow's calibrator gives the input of a MUL the range of its output. An activation that
    # batch normalization amplifies then has too few quantization levels, so trace the ranges.
    return next(quantize_with_clipped_ranges(model, calibration_inputs, [100.0]))[1]


def _select_clipped_model(
    model: FloatModel, datasets: ConversionDatasets, calibration_inputs: Array
) -> tuple[float, bytes]:
    """Return the clip percentile and model that best agree with `model` on the tuning split."""
    images = datasets.tuning.images
    expected = decode_predictions(model.metadata, model.predict_batch(images))

    def compute_agreement(percentile_and_content: tuple[float, bytes]) -> float:
        outputs = _predict(_load_converted_model(model, percentile_and_content[1]), images)
        return float(score_matches(decode_predictions(model.metadata, outputs), expected).mean())

    return max(quantize_with_clipped_ranges(model, calibration_inputs), key=compute_agreement)


def _load_converted_model(model: FloatModel, content: bytes) -> TFLiteModel:
    return TFLiteModel(embed_metadata(content, model.metadata), f"converted {model.path}")


def _predict(model: TFLiteModel, images: ImageArray) -> Array:
    is_glyph = model.metadata.kind == "glyph"
    return model.predict_glyphs(images) if is_glyph else model.predict_batch(images)
