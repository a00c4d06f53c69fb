"""Small external .tflite models, built with LiteRT's schema instead of TensorFlow."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def pack_model(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpack_model(content):
    return schema.ModelT.InitFromPackedBuf(content)


def build_linear_model(input_shape, weights, bias, custom_operator=None):
    """Return a float model that computes `weights @ input.ravel() + bias`."""
    model, graph = schema.ModelT(), schema.SubGraphT()
    model.version, model.subgraphs, model.buffers, graph.tensors = (
        3,
        [graph],
        [schema.BufferT()],
        [],
    )
    tensors = [(input_shape, None), (weights.shape, weights), (bias.shape, bias)]
    for shape, values in [*tensors, ((1, len(bias)), None)]:
        tensor, buffer = schema.TensorT(), schema.BufferT()
        tensor.shape, tensor.name, tensor.buffer = list(shape), b"tensor", len(model.buffers)
        buffer.data = None if values is None else np.float32(values).ravel().view(np.uint8)
        graph.tensors.append(tensor)
        model.buffers.append(buffer)
    operator, code = schema.OperatorT(), schema.OperatorCodeT()
    operator.inputs, operator.outputs, graph.inputs, graph.outputs = [0, 1, 2], [3], [0], [3]
    operator.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
    operator.builtinOptions = schema.FullyConnectedOptionsT()
    operators = schema.BuiltinOperator
    code.builtinCode = operators.CUSTOM if custom_operator else operators.FULLY_CONNECTED
    code.deprecatedBuiltinCode, code.customCode = code.builtinCode, custom_operator
    graph.operators, model.operatorCodes = [operator], [code]
    return pack_model(model)


def fit_linear_model(inputs, class_indices, class_count):
    """Return a model fitted by ridge regression to `inputs`, a batch of float input tensors."""
    features = np.float64(inputs).reshape(len(inputs), -1)
    mean = features.mean(axis=0)
    features, targets = features - mean, 12 * np.eye(class_count)[class_indices]
    gram = features @ features.T
    weights = targets.T @ np.linalg.solve(gram + 0.1 * np.diag(gram.diagonal()), features)
    return build_linear_model((1, *inputs.shape[1:]), weights, -weights @ mean)
