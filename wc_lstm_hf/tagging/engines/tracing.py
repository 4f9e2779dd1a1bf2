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
from torch.nn.functional import embedding, pad
from torch.onnx.ops import symbolic

from ...models.modeling_wc_lstm import WCLSTMForTokenClassification
from ...models.vocabulary import WORD_INPUTS, Vocabulary
from .onnx import Graphs, has_open_rows, layout

Tensors = dict[str, Tensor]

CONSTANT = "constant."  # sets the names of the prepared weights apart from the checkpoint's
SPARES = 2
SATURATED = 30.0  # a gate with this bias is fully open
LARGEST_WEIGHT = 64  # 7 bits, as sums of full ones overflow on a CPU without VNNI

_tracing = threading.Lock()  # torch traces with global state


class FloatLayer(nn.Module):
    """One layer of an LSTM as one ONNX operator. It can only be traced. Its buffers are what `prepare` returns."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.units = units

    def prepare(self, inputs: Tensor, states: Tensor, biases: list[Tensor], extremes: Tensor) -> Tensors:
        """The weights are [gates, units, ...], and `extremes` has a bound on each column of the input."""
        return {"W": inputs.flatten(0, 1)[None], "R": states.flatten(0, 1)[None], "B": torch.cat(biases).view(1, -1)}

    def forward(self, values: Tensor) -> Tensor:
        return _lstm_operator("LSTM", [values, self.W, self.R, self.B], self.units)


class Int8Layer(FloatLayer):
    """A layer whose products are in 8 bits, with the same scales for every batch.

    ONNX Runtime takes its scales from the extremes of each batch, which would let a text's entities depend on its
    neighbours. So every character gains two spare inputs, -1 and +1, and the layer two spare units that at every
    step hold the least and the greatest state that any unit can have. All come first, and none is read.
    """

    stretch: Tensor

    def prepare(self, inputs: Tensor, states: Tensor, biases: list[Tensor], extremes: Tensor) -> Tensors:
        extremes = extremes.clamp(min=1e-6)  # each column is stretched to [-1, 1], so that it uses all 8 bits
        inputs, states = (pad(weights, (SPARES, 0, SPARES, 0)) for weights in (inputs * extremes, states))
        spare_biases = SATURATED * torch.tensor([[1, 1], [1, 1], [1, 1], [-1, 1]])  # the last gate is the new content
        biases = [torch.cat([spare_biases, biases[0]], 1), pad(biases[1], (SPARES, 0))]
        constants = super().prepare(inputs, states, biases, extremes)
        constants["stretch"] = torch.cat([torch.tensor([-1.0, 1.0]), 1 / extremes])
        for name in "WR":
            scales = constants[name].abs().amax(-1).clamp(min=1e-12) / LARGEST_WEIGHT
            constants[name] = (constants[name].mT / scales).round().to(torch.int8)
            constants |= {f"{name}_scale": scales, f"{name}_zero": torch.zeros_like(scales, dtype=torch.int8)}
        return constants

    def forward(self, values: Tensor) -> Tensor:
        values = pad(values, (SPARES, 0), value=1.0) * self.stretch
        unused = [None] * 4  # lengths, first states, first cells and peepholes
        inputs = [values, self.W, self.R, self.B, *unused, self.W_scale, self.W_zero, self.R_scale, self.R_zero]
        states = _lstm_operator("com.microsoft::DynamicQuantizeLSTM", inputs, SPARES + self.units, version=1)
        return states[..., SPARES:]


def _lstm_operator(name: str, inputs: list[Any], units: int, version: int | None = None) -> Tensor:
    length, batch, _ = inputs[0].shape
    shape = length, 1, batch, units
    states = symbolic(name, inputs, {"hidden_size": units}, dtype=torch.float32, shape=shape, version=version)
    return states.squeeze(1)


class OnnxLSTM(nn.Sequential):
    """Stands in for one of the encoder's nn.LSTMs, with a `FloatLayer` or an `Int8Layer` for each of its layers."""

    def prepare(self, lstm: nn.Module, extremes: Tensor) -> Tensors:
        constants: Tensors = {}
        for index, layer in enumerate(self):
            assert isinstance(layer, FloatLayer)
            weights = (getattr(lstm, f"{name}_l{index}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
            # torch's gates are input, forget, content and output. ONNX's are input, output, forget and content.
            inputs, states, *biases = (torch.stack([each.chunk(4)[gate] for gate in (0, 3, 1, 2)]) for each in weights)
            constants |= _prefixed(f"{index}.", layer.prepare(inputs, states, biases, extremes))
            extremes = torch.ones(layer.units)
        return constants

    def forward(self, values: Tensor, steps: Tensor, places: Tensor) -> Tensor:  # type: ignore[override]
        """From a row for each character to its state, by way of a `layout`."""
        states = super().forward(embedding(steps, values))
        return embedding(places, states.reshape(-1, int(states.shape[-1])))


class Network(nn.Module):
    """The model's layers, less the CRF, for texts that lie end to end. Weights keep their names in a checkpoint."""

    def __init__(self, model: WCLSTMForTokenClassification) -> None:
        super().__init__()
        self.wc_lstm, self.classifier = model.wc_lstm, model.classifier

    def forward(self, given: Tensors) -> Tensor:
        """Once `OnnxLSTM`s stand in for the LSTMs."""
        inputs = self.wc_lstm.lstm_inputs(*(given[name] for name in ("input_ids", *WORD_INPUTS)))
        states = [
            self.wc_lstm.get_submodule(f"{way}_lstm")(values, given[f"{way}_steps"], given[f"{way}_places"])
            for way, values in zip(("forward", "backward"), inputs, strict=True)
        ]
        return self.classifier(torch.cat(states, -1))


class Preparation(Network):
    """Computes the constants of the network in which `stand_ins` have replaced the LSTMs."""

    def __init__(self, model: WCLSTMForTokenClassification, precision: str) -> None:
        super().__init__(model)
        layer = Int8Layer if precision == "int8" else FloatLayer
        self.stand_ins = {
            path: OnnxLSTM(*(layer(lstm.hidden_size) for _ in range(lstm.num_layers)))
            for path, lstm in self.named_modules()
            if isinstance(lstm, nn.LSTM)
        }

    def weights(self) -> Tensors:
        """Without the map from input ids to rows, as the engines are given rows."""
        named = [*self.named_parameters(), *self.named_buffers()]
        return {name: value for name, value in named if not name.endswith("char_rows")}

    def forward(self) -> Tensors:  # type: ignore[override]
        constants = {
            name: value.clone()
            for name, value in self.weights().items()
            if not (has_open_rows(name) or name.rpartition(".")[0] in self.stand_ins)
        }
        extremes = self.wc_lstm.input_extremes()
        for path, stand_in in self.stand_ins.items():
            constants |= _prefixed(f"{path}.", stand_in.prepare(self.get_submodule(path), extremes))
        return constants


def trace(model: WCLSTMForTokenClassification, vocabulary: Vocabulary, precision: str) -> Graphs:
    """The graphs for the shape of `model`, in "float32" or "int8". The model loses its LSTMs."""
    preparation = Preparation(model.float().eval().requires_grad_(False), precision)
    weights, constants = preparation.weights(), _prefixed(CONSTANT, preparation())
    prepare = _export(lambda given: tuple(functional_call(preparation, given).values()), weights, {}, list(constants))

    network = Network(model)
    for path, stand_in in preparation.stand_ins.items():
        network.set_submodule(path, stand_in)
    weights = {name: value for name, value in weights.items() if has_open_rows(name)} | constants

    def emissions(given: Tensors) -> Tensor:
        own = {name.removeprefix(CONSTANT): given[name] for name in weights}
        return functional_call(network, own, (given,))

    batch = vocabulary.encode(["...", "..."]) | layout((3, 3))
    graph = _export(emissions, weights, {name: torch.tensor(rows) for name, rows in batch.items()}, ["emissions"])
    _make_constant(graph.graph)
    return Graphs(prepare.SerializeToString(), graph.SerializeToString())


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
