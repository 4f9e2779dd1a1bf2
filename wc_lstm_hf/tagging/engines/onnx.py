"""The network on ONNX Runtime. Imports neither torch nor transformers."""

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from llvmlite.binding import get_host_cpu_features
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from ..emitters import Arrays, decoding_crf, through_padding

if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
    onnxruntime.disable_telemetry_events()  # the variable comes too late where the program imported it before us

BAD_GRAPH = (failures.InvalidProtobuf, failures.InvalidArgument, failures.InvalidGraph, failures.Fail)
TRANSITIONS = "crf.transitions"
DIRECTIONS = ("forward", "backward")
CRF_METADATA = "crf"  # an exported graph has its transitions, and which checkpoint it is of, as JSON
FORMAT_1_INPUTS = {"char_rows": "input_ids", "forward_words": "forward_word_ids", "backward_words": "backward_word_ids"}


class Graphs(NamedTuple):
    """A network's shape as two ONNX models. They hold no weights, so they serve every checkpoint of that shape."""

    prepare: bytes  # from the checkpoint's weights to the constants of `network`, such as the LSTMs' in ONNX's order
    network: bytes  # from a batch, and the weights that `has_open_rows`, to emissions, or for int8 to the LSTMs' inputs

    def constants(self, weights: Arrays) -> Arrays:
        if not self.prepare:  # the network only looks rows up
            return {}
        session = _session(self.prepare, {})
        values = session.run(None, {given.name: weights[given.name] for given in session.get_inputs()})
        return {output.name: value for output, value in zip(session.get_outputs(), values, strict=True)}


def has_open_rows(weight: str) -> bool:
    """Whether a weight has a row for each character, word or state. It is fed with every batch, and never copied."""
    return weight.endswith("embeddings.weight") or weight.startswith("classifier.")


@lru_cache(128)  # for one sentence a call
def layout(lengths: tuple[int, ...]) -> Arrays:
    """How each direction's LSTM reads texts that lie end to end. Only the LSTMs ever see padding.

    Its `steps` [longest, texts] hold the character that it reads of each text, and after the text's end any character.
    Its `places` [characters] say where each is among the flattened steps.
    """
    sizes, steps = np.array(lengths), np.arange(max(lengths))[:, None]
    ends, is_read = sizes.cumsum(), steps < sizes
    arrays: Arrays = {}
    for direction, characters in [("forward", ends - sizes + steps), ("backward", ends - 1 - steps)]:
        places = np.empty(ends[-1], np.int64)
        places[characters[is_read]] = np.flatnonzero(is_read)
        arrays |= {f"{direction}_steps": characters * is_read, f"{direction}_places": places}
    return arrays


def fastest_precision() -> str:
    """int8 where it is known to be faster and as accurate."""
    return "int8" if get_host_cpu_features().get("avx2") else "float32"


def _session(graph: bytes, constants: Arrays) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # nearly every batch has a shape of its own
    values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, constants.values()))
    options.add_external_initializers(list(constants), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxEngine:
    uses_all_cores = False  # one thread a batch: threads within one spend their time waiting at every character
    batch_characters = 1536
    is_whole = True  # whether its graph gives the emissions

    def __init__(self, graph: bytes, constants: Arrays, weights: Arrays, config: Mapping[str, Any]) -> None:
        """`weights` has those that the graph is fed, and the CRF's transitions unless an exported graph has them."""
        self.session = _session(graph, constants)
        crf = json.loads(self.session.get_modelmeta().custom_metadata_map.get(CRF_METADATA, "null"))
        if crf and (crf["vocabulary_id"], crf["types"]) != (config["vocabulary_id"], config["head_types"]):
            raise ValueError("it and config.json come from different checkpoints")
        if crf and crf.get("is_whole", True) != self.is_whole:
            raise ValueError("it is the other engine's graph")
        transitions = np.array(crf["transitions"]) if crf else weights[TRANSITIONS]
        self.states, self.transitions, self.inner = decoding_crf(config, transitions)
        names = [given.name for given in self.session.get_inputs()]
        self.tables = {name: weights[name] for name in names if has_open_rows(name)}
        self.inputs = {name: FORMAT_1_INPUTS.get(name, name) for name in names if name not in self.tables}
        self.kept = self.tables | {TRANSITIONS: transitions}  # all that a copy needs of the weights
        self.graph, self.constants, self.config = graph, constants, config

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, self.constants, self.kept, self.config)

    def __call__(self, inputs: Arrays, lengths: tuple[int, ...]) -> np.ndarray:
        if "lengths" in self.inputs:  # an export of format 1
            return through_padding(self._of_padded, inputs, np.array(lengths))
        return self.outputs(inputs | layout(lengths))[0]

    def _of_padded(self, rows: Arrays, lengths: np.ndarray) -> np.ndarray:
        return self.outputs(rows | {"lengths": lengths})[0]

    def outputs(self, given: Arrays) -> list[np.ndarray]:
        return self.session.run(None, self.tables | {name: given[source] for name, source in self.inputs.items()})
