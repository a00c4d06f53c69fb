"""A Keras model with its metadata and input format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from inkread.array_types import Array, ImageArray
from inkread.errors import InkreadError, summarize_error
from inkread.inference.glyph_layout import GlyphLayout
from inkread.inference.input_format import MAX_PROBE_COUNT, InputFormatOverride, infer_input_format
from inkread.inference.metadata import InputFormat, ModelMetadata
from inkread_convert.conversion.temperature_scaling import fit_temperature
from inkread_train.backend import keras, tf
from inkread_train.data.samples import Samples
from inkread_train.models.prediction import predict_in_batches
from inkread_train.models.safe_loading import load_keras_model
from inkread_train.runs.directory import RunDirectory

MAX_UNROLLED_STEP_COUNT = 128  # the file size and the conversion time grow with each time step


class FloatModel:
    """The model of a run directory, or an external one. `path` names it in messages."""

    def __init__(self, keras_model: Any, metadata: ModelMetadata, path: Path) -> None:
        self.keras_model, self.metadata, self.path = keras_model, metadata, path
        try:
            (input_tensor,), (_,) = keras_model.inputs, keras_model.outputs
        except (AttributeError, TypeError, ValueError) as error:
            raise InkreadError(
                f"{path} must be a built model with one input and one output"
            ) from error
        input_shape = (None, *input_tensor.shape[1:])
        is_glyph = metadata.kind == "glyph"
        self._layout = GlyphLayout.from_shape(str(path), input_shape) if is_glyph else None
        self.sigmoid_removed = is_glyph and _remove_final_sigmoid(keras_model)
        for layer in list_layers(keras_model):
            _unroll_if_recurrent(layer)
        self._compiled_call = tf.function(
            self.call_model, input_signature=[tf.TensorSpec(input_shape)]
        )

    @classmethod
    def load(cls, path: Path, run: RunDirectory | None) -> "FloatModel":
        return cls(load_keras_model(path), run.read_metadata() if run else ModelMetadata(), path)

    @property
    def size_bytes(self) -> int:
        """The size of the float32 weights."""
        return 4 * int(self.keras_model.count_params())

    def calibrate_confidence(self, validation: Samples) -> None:
        """Set `metadata.temperature` to the value that fits `validation`."""
        outputs = self.predict_batch(validation.images)
        temperature = fit_temperature(self.metadata, outputs, validation.labels)
        self.metadata = replace(self.metadata, temperature=temperature)

    def infer_metadata(self, samples: Samples, override: InputFormatOverride) -> None:
        """Set the input format, classes and output type of a glyph model from `samples`."""
        images, labels = samples.select(slice(MAX_PROBE_COUNT))
        inferred = infer_input_format(
            str(self.path),
            lambda input_format: self.predict_batch(images, input_format),
            labels,
            override,
        )
        self.metadata = replace(inferred, run_id=self.metadata.run_id)

    def call_model(self, inputs: Any) -> Any:
        """Return the single output tensor in inference mode."""
        if not isinstance(self.keras_model, keras.Sequential):  # its input may be a list or a dict
            inputs = keras.tree.pack_sequence_as(self.keras_model.input, [inputs])
        return keras.tree.flatten(self.keras_model(inputs, training=False))[0]

    def prepare_inputs(self, images: ImageArray, input_format: InputFormat | None = None) -> Array:
        """Return `images` as a float batch in the shape of the model's input."""
        arranged = self._layout.arrange(images) if self._layout else images[..., None]
        return (input_format or self.metadata.input_format).apply(arranged)

    def predict_batch(self, images: ImageArray, input_format: InputFormat | None = None) -> Array:
        try:
            return predict_in_batches(
                lambda batch: self._compiled_call(self.prepare_inputs(batch, input_format)), images
            )
        except (tf.errors.OpError, TypeError, ValueError, NotImplementedError) as error:
            raise InkreadError(
                f"Keras cannot run {self.path}: {summarize_error(error)}. "
                "Save it again with built-in layers"
            ) from error


def list_layers(model: Any) -> list[Any]:
    """Return the layers of `model` and of the models nested in it, in order."""
    nested = (
        [layer, *list_layers(layer)] if isinstance(layer, keras.Model) else [layer]
        for layer in model.layers
    )
    return [layer for layers in nested for layer in layers]


def _remove_final_sigmoid(model: Any) -> bool:
    """Make a final sigmoid linear, and return whether there was one.

    A sigmoid saturates in int8, which makes classes tie. Removing it preserves their order.
    """
    last_layer = list_layers(model)[-1]
    if getattr(last_layer, "activation", None) is not keras.activations.sigmoid:
        return False
    last_layer.activation = keras.activations.linear
    return True


def _unroll_if_recurrent(layer: Any) -> None:
    """Trace a recurrent layer without a WHILE operator, which crashes TensorFlow's calibrator."""
    if not isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
        return
    step_count = keras.tree.flatten(layer.input)[0].shape[1]
    if step_count is None or step_count > MAX_UNROLLED_STEP_COUNT:
        return
    if isinstance(layer, keras.layers.Bidirectional):
        layer.forward_layer.unroll = layer.backward_layer.unroll = True
    else:
        layer.unroll = True
