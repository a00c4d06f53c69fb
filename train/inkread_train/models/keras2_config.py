"""Translation of a Keras 2 model config to one that Keras 3 loads.

Only JSON is edited. A TFOpLambda layer names a TensorFlow function to call; it is replaced by the
equivalent built-in layer if the function is listed here, and refused otherwise.
"""

from typing import Any

Config = dict[str, Any]

# Arguments that Keras 2 wrote and Keras 3 rejects. They have no effect on these layers' outputs.
_KERNEL_ARGUMENTS = ("groups", "kernel_initializer", "kernel_regularizer", "kernel_constraint")
UNUSED_ARGUMENTS = {
    "DepthwiseConv1D": _KERNEL_ARGUMENTS,
    "DepthwiseConv2D": _KERNEL_ARGUMENTS,
    "SeparableConv1D": _KERNEL_ARGUMENTS,
    "SeparableConv2D": _KERNEL_ARGUMENTS,
    "Conv1DTranspose": ("groups",),
    "Conv2DTranspose": ("groups",),
    "SpatialDropout2D": ("noise_shape", "trainable"),
}
# By the last component of the TensorFlow function's name.
ACTIVATIONS = {"relu", "relu6", "elu", "selu", "sigmoid", "tanh", "softmax", "log_softmax", "silu"}
MERGE_LAYERS = {"add": "Add", "subtract": "Subtract", "multiply": "Multiply"}
CONSTANT_INPUT = "_CONSTANT_VALUE"


class UnsupportedOperationError(Exception):
    """A TensorFlow function in a Keras 2 graph has no built-in equivalent; `args[0]` names it."""


def upgrade_layer_config(layer: Config) -> None:
    """Edit, in place, one serialized Keras 2 object: a dict with `class_name` and `config`."""
    if layer["class_name"] in ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer"):
        _replace_operation(layer)
    class_name, config = layer["class_name"], layer["config"]
    if "module" in layer:
        if class_name == "Functional":
            layer.update(module="keras.src.models.functional", registered_name="Functional")
        layer["module"] = layer["module"] and layer["module"].replace("tf_keras", "keras", 1)
    for argument in UNUSED_ARGUMENTS.get(class_name, ()):
        config.pop(argument, None)
    config.pop("rng_type", None)
    if class_name in ("Functional", "Model"):
        _renumber_nested_model_nodes(config)
    if config.get("time_major") is False:
        del config["time_major"]
    if class_name == "BatchNormalization" and isinstance(config.get("axis"), list):
        (config["axis"],) = config["axis"]
    if class_name != "InputLayer" and "module" in layer:
        config.pop("batch_input_shape", None)
    if config.get("activation") == "softmax_v2":  # tf.nn.softmax passed as the activation
        config["activation"] = "softmax"


def _renumber_nested_model_nodes(graph: Config) -> None:
    """Number the calls of a nested model from 0. Keras 2 counts its construction as node 0."""
    nested_names = [
        layer["name"]
        for layer in graph["layers"]
        if layer["class_name"] in ("Functional", "Model", "Sequential")
    ]

    def visit_references(tree: Any) -> None:
        if isinstance(tree, dict):
            tree = list(tree.values())
        if not isinstance(tree, list):
            return
        if len(tree) >= 3 and tree[0] in nested_names:
            tree[1] = max(tree[1] - 1, 0)
        for child in tree:
            visit_references(child)

    visit_references(
        [graph["output_layers"], [layer["inbound_nodes"] for layer in graph["layers"]]]
    )


def _replace_operation(layer: Config) -> None:
    function = str(layer["config"].get("function", layer["config"]["name"]))
    nodes = layer["inbound_nodes"]
    replacement = None
    if layer["class_name"] == "TFOpLambda" and len(nodes) == 1 and len(nodes[0]) == 4:
        *first_input, arguments = nodes[0]
        arguments = {key: value for key, value in arguments.items() if value is not None}
        arguments.pop("name", None)
        replacement = _find_equivalent_layer(function.rpartition(".")[2], first_input, arguments)
    if replacement is None:
        raise UnsupportedOperationError(function)
    class_name, config, inputs = replacement
    layer.pop("build_config", None)
    layer.update(class_name=class_name, config={"name": layer["config"]["name"], **config})
    layer["inbound_nodes"] = [[[*tensor, {}] for tensor in inputs]]
    if "module" in layer:
        layer.update(module="keras.layers", registered_name=None)


def _find_equivalent_layer(
    operation: str, first: list[Any], arguments: Config
) -> tuple[str, Config, list[list[Any]]] | None:
    """Return the class name, config and input tensors of the layer that computes `operation`.

    A tensor is [layer name, node index, tensor index]; a constant `first` is [CONSTANT_INPUT, -1,
    value].
    """
    if operation in ACTIVATIONS and not arguments:
        return "Activation", {"activation": operation}, [first]
    if operation == "cast" and arguments == {"dtype": "float32"}:
        return "Identity", {}, [first]
    if operation == "reshape" and _is_number_list(shape := arguments.get("shape", "")):
        return "Reshape", {"target_shape": shape[1:]}, [first]
    second: Any = arguments.get("y")
    is_second_tensor = type(second) is list and isinstance(second[0], str)
    if first[0] == CONSTANT_INPUT:
        if not (is_second_tensor and isinstance(value := first[2], int | float)):
            return None
        coefficients = {"add": (1, value), "subtract": (-1, value), "multiply": (value, 0)}
        first = second
    elif isinstance(second, int | float) and second:
        coefficients = {"add": (1, second), "subtract": (1, -second), "multiply": (second, 0)}
        coefficients["truediv"] = coefficients["divide"] = (1 / second, 0)
    elif is_second_tensor and operation in MERGE_LAYERS:
        return MERGE_LAYERS[operation], {}, [first, second]
    else:
        return None
    if operation not in coefficients:
        return None
    scale, offset = coefficients[operation]
    return "Rescaling", {"scale": scale, "offset": offset}, [first]


def _is_number_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int) for item in value)
