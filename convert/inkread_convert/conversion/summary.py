"""A ConversionResult as text and as JSON."""

from shlex import quote
from typing import Any

from inkread.utils.console import format_table
from inkread_convert.conversion.validation import ConversionResult

SAMPLE_NOUNS = {"glyph": "digit", "strip": "strip", "ink": "scene"}
MAX_LISTED_REGRESSIONS = 4


def build_json_record(result: ConversionResult) -> dict[str, Any]:
    """Return the object that `convert --json` prints."""
    comparison = result.comparison
    return {
        "passed": result.passed,
        "conclusive": result.is_conclusive,
        "count": comparison.sample_count,
        "float_accuracy": comparison.float_accuracy,
        "accuracy": comparison.accuracy,
        "agreement": comparison.agreement,
        "change": comparison.change,
        "margin": comparison.margin,
        "lost": comparison.regressions,
        "gained": comparison.improvements,
        "worst_class": comparison.worst_class,
        "source": str(result.source_path),
        "out": str(result.output_path),
        "precision": result.precision,
        "max_drop": result.max_drop,
        "kind": result.metadata.kind,
        "convention": str(result.metadata.input_format),
        "data": result.test_set_name,
        "overlap_known": result.is_overlap_known,
        "sizes": result.sizes,
        "seconds": result.latencies,
        "operators": result.operator_versions,
        "faults": result.compatibility_errors,
        "lossiest_layer": result.highest_error_layer,
        "clipped_at": result.clip_percentile,
    }


def format_summary(result: ConversionResult) -> str:
    """Return a table of both models, the change in accuracy, and a PASS or FAIL line."""
    noun = SAMPLE_NOUNS[result.metadata.kind]
    qualifier = "unseen " if result.is_overlap_known else ""
    lines = [
        f"{result.source_path} on {result.comparison.sample_count:,} {qualifier}{noun}s "
        f"of {result.test_set_name}",
        _format_model_table(result, noun),
        *_format_changes(result),
    ]
    if not result.is_overlap_known:
        lines.append("The overlap of this test set with the model's training data is unknown.")
    if not result.is_conclusive:
        lines.append(
            f"The test set is too small to distinguish this from a drop of {result.max_drop} "
            "points. Pass more labeled digits to --data."
        )
    if result.highest_error_layer:
        clipping = (
            f"the figures are for ranges clipped at percentile {result.clip_percentile}"
            if result.clip_percentile
            else "clipping its outliers did not help"
        )
        lines.append(f"Layer {result.highest_error_layer} has the highest int8 error; {clipping}")
    return "\n".join([*lines, _format_status(result)])


def format_next_steps(result: ConversionResult) -> str:
    path = quote(str(result.output_path))
    is_detector = result.metadata.kind == "ink"
    option = "--ink-model" if is_detector else "--model"
    return (
        "To score it on your own photos, in a directory with a labels.csv:\n"
        f"  inkread evaluate --data PHOTOS {f'--ink-model {path}' if is_detector else path}\n"
        f"To run it on a Pi:\n  scp {path} pi@raspberrypi.local:\n"
        f"  inkread watch {option} {quote(result.output_path.name)}    # on the Pi"
    )


def _format_model_table(result: ConversionResult, noun: str) -> str:
    comparison = result.comparison
    rows = [["", "accuracy", "agreement", "size", f"per {noun}"]]
    for name, accuracy, agreement, size, latency in zip(
        ("float (Keras)", result.precision),
        (comparison.float_accuracy, comparison.accuracy),
        ("", f"{comparison.agreement:.2%}"),
        result.sizes,
        result.latencies,
        strict=True,
    ):
        rows.append(
            [name, f"{accuracy:.2%}", agreement, f"{size / 1000:.0f} KB", f"{latency * 1e6:.0f} us"]
        )
    return format_table(rows)


def _format_changes(result: ConversionResult) -> list[str]:
    comparison = result.comparison
    change, margin, regressions = comparison.change, comparison.margin, comparison.regressions
    lines = [f"Change {change:+.2f} points (95%: {change - margin:+.2f} to {change + margin:+.2f})"]
    if result.metadata.kind != "ink":
        lines[0] += f"; {len(regressions)} regressed, {len(comparison.improvements)} improved"
    if regressions:
        examples = [
            f"#{sample['index']} {sample['label']!r} to {sample['now']!r}"
            for sample in regressions[:MAX_LISTED_REGRESSIONS]
        ]
        ellipsis = ", ..." if len(regressions) > len(examples) else ""
        lines.append(f"Regressed: {', '.join(examples)}{ellipsis}")
        if comparison.worst_class:
            lines[-1] += "; worst class {} ({:+.2f} points)".format(*comparison.worst_class)
    return lines


def _format_status(result: ConversionResult) -> str:
    if result.passed:
        return f"PASS: wrote {result.output_path}"
    if result.compatibility_errors:
        cause = "; ".join(result.compatibility_errors)
        remedy = "Replace the layers that require this"
    else:
        cause = (
            f"accuracy drops by {-result.comparison.change:.2f} points, "
            f"more than --max-drop {result.max_drop}"
        )
        remedy = "Try other --calibrate data, batch normalization in training, or --float16"
    return f"FAIL: {cause}. {result.output_path} was not written. {remedy}."
