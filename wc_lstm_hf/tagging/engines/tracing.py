"""The ONNX graphs, traced from the one torch model with its weights as inputs."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn
from torch.export import Dim
from torch.func import functional_call
from torch.nn.functional import embedding
from torch.onnx.ops import symbolic

from ...models.modeling_wc_lstm import WCLSTMForTokenClassification
from ...models.vocabulary import WORD_INPUTS, Vocabulary
from .int8 import is_kernel_weight
from .onnx import DIRECTIONS, Graphs, has_open_rows, layout

Tensors = dict[str, Tensor]

CONSTANT = "constant."  # sets the names of the prepared weights apart from the checkpoint's

_tracing = threading.Lock()  # torch traces with global state


class OnnxLSTM(nn.Module):
    """Stands in for an nn.LSTM, as one ONNX operator. It can only be traced. Its buffers are what `prepare` returns."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.units = units

    @staticmethod
    def prepare(lstm: nn.Module) -> Tensors:
        weights = (getattr(lstm, f"{name}_l0") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
        # torch's gates are input, forget, content and output. ONNX's are input, output, forget and content.
        inputs, states, *biases = (torch.cat([each.chunk(4)[gate] for gate in (0, 3, 1, 2)]) for each in weights)
        return {"W": inputs[None], "R": states[None], "B": torch.cat(biases)[None]}

    def forward(self, values: Tensor, steps: Tensor, places: Tensor) -> Tensor:
        """From a row for each character to its state, by way of a `layout`."""
        inputs: list[Any] = [embedding(steps, values), self.W, self.R, self.B]
        shape = steps.shape[0], 1, steps.shape[1], self.units
        states = symbolic("LSTM", inputs, {"hidden_size": self.units}, dtype=torch.float32, shape=shape)
        return embedding(places, states.reshape(-1, self.units))


class Network(nn.Module):
    """The model's layers, less the CRF, for texts that lie end to end. Weights keep their names in a checkpoint.

    Unless it is `whole`, it ends before the LSTMs.
    """

    def __init__(self, model: WCLSTMForTokenClassification, whole: bool) -> None:
        super().__init__()
        self.wc_lstm, self.classifier, self.whole = model.wc_lstm, model.classifier, whole

    def forward(self, given: Tensors) -> tuple[Tensor, ...]:
        """Once `OnnxLSTM`s stand in for the LSTMs."""
        inputs = self.wc_lstm.lstm_inputs(*(given[name] for name in ("input_ids", *WORD_INPUTS)))
        if not self.whole:
            return inputs[:1] if inputs[0] is inputs[1] else inputs
        states = [
            self.wc_lstm.get_submodule(f"{way}_lstm")(values, given[f"{way}_steps"], given[f"{way}_places"])
            for way, values in zip(DIRECTIONS, inputs, strict=True)
        ]
        return (self.classifier(torch.cat(states, -1)),)


class Preparation(Network):
    """Computes the constants of the network in which `OnnxLSTM`s have replaced the `lstms`."""

    def lstms(self) -> dict[str, nn.LSTM]:
        return {path: layer for path, layer in self.named_modules() if isinstance(layer, nn.LSTM) and self.whole}

    def weights(self) -> Tensors:
        """Without the map from input ids to rows, as the engines are given rows."""
        named = {name: value for name, value in self.state_dict(keep_vars=True).items() if "char_rows" not in name}
        return {name: value for name, value in named.items() if self.whole or not is_kernel_weight(name)}

    def forward(self) -> Tensors:  # type: ignore[override]
        constants = {
            name: value.clone()
            for name, value in self.weights().items()
            if not (has_open_rows(name) or name.rpartition(".")[0] in self.lstms())
        }
        for path, lstm in self.lstms().items():
            constants |= _prefixed(f"{path}.", OnnxLSTM.prepare(lstm))
        return constants


def trace(model: WCLSTMForTokenClassification, vocabulary: Vocabulary, precision: str) -> Graphs:
    """The graphs for the shape of `model`, in "float32" or "int8". The model loses its LSTMs."""
    whole = precision == "float32"
    preparation = Preparation(model.float().eval().requires_grad_(False), whole)
    weights, constants = preparation.weights(), _prefixed(CONSTANT, preparation())

    def prepared(given: Tensors) -> tuple[Tensor, ...]:
        return tuple(functional_call(preparation, given).values())

    prepare = _export(prepared, weights, {}, list(constants)).SerializeToString() if constants else b""

    network = Network(model, whole)
    for path, lstm in preparation.lstms().items():
        network.set_submodule(path, OnnxLSTM(lstm.hidden_size))
    weights = {name: value for name, value in weights.items() if has_open_rows(name)} | constants

    def outputs(given: Tensors) -> tuple[Tensor, ...]:
        own = {name.removeprefix(CONSTANT): given[name] for name in weights}
        return functional_call(network, own, (given,))

    batch = vocabulary.encode(["...", "..."]) | (layout((3, 3)) if whole else {})
    graph = _export(outputs, weights, {name: torch.tensor(rows) for name, rows in batch.items()}, ["outputs"])
    _make_constant(graph.graph)
    return Graphs(prepare, graph.SerializeToString())


def _prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {prefix + name: value for name, value in tensors.items()}


def _export(function: Callable[[Tensors], Any], weights: Tensors, batch: Tensors, outputs: list[str]) -> Any:
    """The ONNX model of a `function` of the weights and the batch. Every size of the batch is left open."""

    class Function(nn.Module):
        def forward(self, given: Tensors) -> Any:
            return function(given)

    given = {name: value.detach() for name, value in (batch | weights).items()}
    shapes = {name: dict.fromkeys(range(value.ndim), Dim.AUTO(min=2)) for name, value in batch.items()}
    shapes |= {name: {0: Dim.DYNAMIC} if has_open_rows(name) else {} for name in weights}
    with _tracing, _quiet_exporter():
        program: Any = torch.onnx.export(
            Function().eval(),
            kwargs={"given": given},
            input_names=list(given),
            output_names=outputs,
            dynamic_shapes={"given": shapes},
            opset_version=18,
            verbose=False,
        )
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with this machine's paths
    return program.model_proto


def _make_constant(graph: onnx.GraphProto) -> None:
    """Turn the prepared inputs into external initializers, which ONNX Runtime packs once for all batches."""
    for given in [given for given in graph.input if given.name.startswith(CONSTANT)]:
        kind = given.type.tensor_type
        constant = graph.initializer.add(name=given.name, data_type=kind.elem_type)
        constant.dims.extend(size.dim_value for size in kind.shape.dim)
        constant.data_location = onnx.TensorProto.EXTERNAL
        constant.external_data.add(key="location", value="given-with-the-session")
        graph.input.remove(given)


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It reports each optional library that is absent, each optimisation that it skips, and torch's deprecations."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("torch.onnx", "onnx_ir", "onnxscript"))}
    for logger in levels:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
