"""The ONNX engines, traced from the one torch model."""

import copy
import io
import json
import logging
import shutil
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import nn

from ...checkpoints import (
    CARD_FILE,
    CONFIG_FILE,
    DICTIONARY_FILE,
    GRAPH_FILES,
    check_output,
    load_model,
    load_vocabulary,
    locate,
    writing,
)
from ...models.checkpoint_format import FORMAT_VERSION
from ...models.modeling_wc_lstm import WCLSTMForTokenClassification, WCLSTMModel
from .onnx import CRF_METADATA, INPUTS
from .torch import Emissions, decoding_transitions

SATURATED = 30.0  # a gate with this bias is fully open


def _with_spares(lstm: nn.LSTM) -> nn.LSTM:
    """Two more inputs and two more units, all first and all ignored. One unit is always -1 and the other +1."""
    wider = nn.LSTM(lstm.input_size + 2, lstm.hidden_size + 2, batch_first=True).requires_grad_(False)
    for name, weights in lstm.named_parameters():
        by_gate = weights.detach().unflatten(0, (4, -1))
        wider.get_parameter(name).copy_(nn.functional.pad(by_gate, (2, 0) * weights.ndim).flatten(0, 1))
    spare_biases = wider.get_parameter("bias_ih_l0").view(4, -1)[:, :2]
    spare_biases.fill_(SATURATED)
    spare_biases[2, 0] = -SATURATED  # the third gate is the cell's new content
    return wider


def _fill_range(encoder: WCLSTMModel) -> None:
    """Stretch each column of the embeddings to [-1, 1], so that it uses all 8 bits. What reads it makes up for that."""

    def stretch(table: nn.Embedding) -> torch.Tensor:
        extremes = table.weight.data.abs().amax(0).clamp(min=1e-6)
        table.weight.data /= extremes
        return extremes

    scales = [stretch(encoder.char_embeddings)]
    if words := encoder.words:
        scales += [stretch(words.embeddings)] * (2 if encoder.config.both_word_ends else 1)
        if words.strategy == "attention":
            words.get_parameter("attention.0.weight").data *= scales[-1]
    for lstm in (encoder.forward_lstm, encoder.backward_lstm):
        lstm.get_parameter("weight_ih_l0").data *= torch.cat(scales)


def _pin_scales(network: Emissions) -> None:
    """Give every batch the same extremes, without changing the network's result.

    ONNX Runtime takes its int8 scales from the extremes of each batch, which would let a text's entities depend on its
    neighbours. So every character gains two spare inputs, -1 and +1, and each LSTM two spare units that at
    every step hold the least and the greatest state that any unit can have.
    """
    encoder, head = network.encoder, network.classifier.weight
    _fill_range(encoder)
    characters = encoder.char_embeddings.weight
    characters.data = torch.cat([torch.tensor([-1.0, 1.0]).expand(len(characters), 2), characters.data], 1)
    encoder.forward_lstm, encoder.backward_lstm = map(_with_spares, (encoder.forward_lstm, encoder.backward_lstm))
    head.data = nn.functional.pad(head.data.unflatten(1, (2, -1)), (2, 0)).flatten(1)


def _trace(network: nn.Module) -> onnx.ModelProto:
    words = torch.zeros(2, 3, 4, dtype=torch.long)
    example = (words[..., 0], words, words.clone(), torch.tensor([3, 2]))
    axes = dict(enumerate(["batch", "length", "slots"]))
    shapes = {name: dict(list(axes.items())[: given.ndim]) for name, given in zip(INPUTS, example, strict=True)}
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of each shape check inside nn.LSTM
        torch.onnx.export(
            network,
            example,
            graph,  # type: ignore[arg-type]
            input_names=list(INPUTS),
            output_names=["emissions"],
            dynamic_axes=shapes,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(graph.getvalue())


def _quantize(graph: onnx.ModelProto) -> onnx.ModelProto:
    def is_not_advice(record: logging.LogRecord) -> bool:
        return "pre-processing" not in str(record.msg)

    logging.root.addFilter(is_not_advice)
    handlers = logging.root.handlers[:]  # it logs through the root, which would leave a handler behind
    try:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "int8.onnx")
            # Weights of 7 bits, as sums of full ones overflow on a CPU without VNNI.
            quantize_dynamic(graph, file, op_types_to_quantize=["LSTM"], per_channel=True, reduce_range=True)
            return onnx.load(file)
    finally:
        logging.root.removeFilter(is_not_advice)
        logging.root.handlers = handlers


def export_graph(model: WCLSTMForTokenClassification, precision: str) -> bytes:
    """The model's network as an ONNX file, in "float32" or "int8", with its CRF in the metadata."""
    network = copy.deepcopy(Emissions(model)).to("cpu", torch.float32).eval()
    if precision == "int8":
        _pin_scales(network)
    graph = _quantize(_trace(network)) if precision == "int8" else _trace(network)
    crf = {
        "format_version": FORMAT_VERSION,
        "vocabulary_id": model.config.vocabulary_id,
        "types": model.crf.states.types,
        "tag_scheme": model.config.tag_scheme,
        "constrained": model.config.constrained,
        "transitions": decoding_transitions(model).tolist(),
    }
    onnx.helper.set_model_props(graph, {CRF_METADATA: json.dumps(crf)})
    return graph.SerializeToString()


def export_checkpoint(model: str | Path, output: Path, overwrite: bool = False) -> None:
    """Write a folder that `Tagger.from_pretrained` opens with ONNX Runtime alone."""
    folder = locate(model)
    check_output(output, overwrite, [folder])
    network, vocabulary = load_model(folder), load_vocabulary(folder)
    with writing(output) as staged:
        vocabulary.save(staged)
        for precision, name in GRAPH_FILES.items():
            (staged / name).write_bytes(export_graph(network, precision))
        for name in (DICTIONARY_FILE, CARD_FILE, CONFIG_FILE):
            if (folder / name).exists():
                shutil.copyfile(folder / name, staged / name)
