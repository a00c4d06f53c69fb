"""`teach IMAGE --text`: fine-tuning on the digits of photographed sheets."""

from pathlib import Path

from inkread.inference.input_format import InputFormatOverride
from inkread.inference.model import TFLiteModel
from inkread.utils.console import format_table, log_message
from inkread_convert.evaluation.classifiers import load_classifier
from inkread_convert.personalization.fine_tuning import (
    FineTuningConfig,
    TeachingResult,
    fine_tune,
)
from inkread_convert.personalization.sample_extraction import extract_sheet_glyphs
from inkread_train.data.dataset import GlyphDataset, concatenate_datasets
from inkread_train.data.samples import Samples
from inkread_train.metrics import decode_predictions, decode_targets, score_matches


def teach_sheets(config: FineTuningConfig, sheets: list[tuple[Path, str]]) -> TeachingResult:
    """Fine-tune on `sheets`, which are pairs of image path and transcript."""
    base_model, readers = config.base_model.tflite_model, config.base_model.create_readers()
    glyphs = concatenate_datasets([extract_sheet_glyphs(*sheet, readers) for sheet in sheets])
    log_message(f"Fine-tuning {base_model} on {len(glyphs)} digits from {glyphs.name}")
    run, conversion = fine_tune(config, glyphs)
    if not conversion.passed:
        return TeachingResult(conversion)
    general_samples = run.load_samples("check")
    columns = [
        [
            "",
            "your digits, which it trained on",
            f"other writers ({general_samples.size:,} samples)",
        ],
        ["before", *_score_model(base_model, glyphs, general_samples)],
        ["after", *_score_model(str(run.tflite_model_path), glyphs, general_samples)],
    ]
    return TeachingResult(conversion, format_table(list(zip(*columns, strict=True))), True)


def _score_model(name: str, glyphs: GlyphDataset, general_samples: Samples) -> list[str]:
    classifier = load_classifier(name, InputFormatOverride(), glyphs)
    is_correct = classifier.predict_probabilities(glyphs.images).argmax(axis=1) == glyphs.classes
    model = TFLiteModel.load(name)
    scores = score_matches(
        decode_predictions(model.metadata, model.predict_batch(general_samples.images)),
        decode_targets(model.metadata, general_samples.labels),
    )
    return [f"{is_correct.sum()}/{len(is_correct)}", f"{scores.mean():.1%}"]
