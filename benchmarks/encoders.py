"""Transformer taggers at their best: in int8, with the fused operators of ONNX Runtime's optimiser for BERT.

Their weights are random, which takes the same time.
"""

from typing import NamedTuple

import numpy as np

TOKENS, POSITIONS, LABELS = 21_128, 512, 7  # bert-base-chinese's vocabulary, and BIO for three types


class Shape(NamedTuple):
    layers: int
    width: int
    heads: int
    inner: int
    embedding: int


SHAPES = {
    "4 layers of 312": Shape(4, 312, 12, 1200, 312),
    "ELECTRA-small": Shape(12, 256, 4, 1024, 128),
    "BERT-base": Shape(12, 768, 12, 3072, 768),
}


def encoder(shape):
    """The ONNX model in float32, from `input_ids` without padding to `logits`."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, weights, random, width = [], [], np.random.default_rng(0), shape.width

    def weight(*size, mean=0):
        weights.append(numpy_helper.from_array(mean + 0.02 * random.standard_normal(size, "f"), f"w{len(weights)}"))
        return weights[-1].name

    def node(kind, *inputs, domain="com.microsoft", **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"x{len(nodes)}"], domain=domain, **attributes))
        return nodes[-1].output[0]

    def product(values, *size):
        return node("MatMul", values, weight(*size), domain="")

    def added(values, skipped):
        return node("SkipLayerNormalization", values, skipped, weight(width, mean=1), weight(width), weight(width))

    size = shape.embedding
    tables = weight(TOKENS, size), weight(POSITIONS, size), ""
    states = node("EmbedLayerNormalization", "input_ids", "", *tables, weight(size, mean=1), weight(size))
    nodes[-1].output.append("unused_mask_index")
    states = states if size == width else product(states, size, width)
    for _ in range(shape.layers):
        attended = node("Attention", states, weight(width, 3 * width), weight(3 * width), num_heads=shape.heads)
        states = added(product(attended, width, width), states)
        inner = node("BiasGelu", product(states, width, shape.inner), weight(shape.inner))
        states = added(product(inner, shape.inner, width), states)
    given = helper.make_tensor_value_info("input_ids", TensorProto.INT32, ["batch", "length"])
    logits = helper.make_tensor_value_info(product(states, width, LABELS), TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "encoder", [given], [logits], weights)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=operators)


def save_int8(shape, file):
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    from wc_lstm_hf.checkpoints import replacing

    with replacing(file) as staged:
        options = {"DefaultTensorType": TensorProto.FLOAT}
        quantize_dynamic(encoder(shape), staged, ["MatMul", "Attention"], reduce_range=True, extra_options=options)
