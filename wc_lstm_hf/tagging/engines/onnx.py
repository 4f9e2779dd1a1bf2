"""The network on ONNX Runtime. Imports neither torch nor transformers."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from llvmlite.binding import get_host_cpu_features
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from ...models.checkpoint_format import check_format_version
from ...models.states import States

INPUTS = ("char_rows", "forward_words", "backward_words", "lengths")
CRF_METADATA = "crf"  # the graph's metadata holds what the decoder needs, as JSON


def fastest_precision() -> str:
    """int8 where it is known to be faster and as accurate."""
    return "int8" if get_host_cpu_features().get("avx2") else "float32"


class OnnxEngine:
    uses_all_cores = False  # one thread a batch: threads within one spend their time waiting at every character
    batch_characters = 1536

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # nearly every batch has a shape of its own
        self.graph = graph
        self.session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self.inputs = {given.name for given in self.session.get_inputs()}  # the character baseline takes no words
        crf = json.loads(self.session.get_modelmeta().custom_metadata_map[CRF_METADATA])
        check_format_version(crf["format_version"])
        self.states = States(crf["types"], crf["tag_scheme"], crf["constrained"])
        self.transitions, self.vocabulary_id = np.array(crf["transitions"]), crf["vocabulary_id"]

    @classmethod
    def load(cls, path: Path) -> "OnnxEngine":
        try:
            return cls(path.read_bytes())
        except (failures.InvalidProtobuf, failures.InvalidArgument, failures.Fail, KeyError) as error:
            raise OSError(f"{path} is truncated, damaged or not an export of wc_lstm_hf ({error}).") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxEngine, (self.graph,)

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        feed = {name: array for name, array in zip(INPUTS, inputs, strict=True) if name in self.inputs}
        return self.session.run(None, feed)[0]
