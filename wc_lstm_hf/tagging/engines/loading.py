"""From a folder to an emitter. torch is imported only for its own engines, and for a shape that is new here."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...checkpoints import (
    CONFIG_FILE,
    GRAPH_FILES,
    TABLES_FILE,
    WEIGHTS_FILE,
    is_export,
    load_model,
    load_vocabulary,
    read_config,
    read_tensors,
)
from ...models.checkpoint_format import CHUNKER_TYPE, weights_signature
from ...models.states import States, types_of
from ..emitters import Arrays, CharacterEmitter, ChunkerEmitter, Emitter, Engine
from ..linear_chunker import LinearChunker
from . import ENGINES
from .cache import find_graphs
from .int8 import Int8Engine
from .onnx import BAD_GRAPH, TRANSITIONS, OnnxEngine, fastest_precision

ON_CPU = {"float32": OnnxEngine, "int8": Int8Engine}


def load_emitter(folder: Path, engine: str = "auto", device: str = "cpu") -> Emitter:
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(ENGINES)}, not {engine!r}.")
    if read_config(folder)["model_type"] == CHUNKER_TYPE:
        if (engine, device) != ("auto", "cpu"):
            raise ValueError(f"{folder} holds a feature CRF, which runs on the CPU and has no choice of engine.")
        return ChunkerEmitter(LinearChunker.load(folder))
    return CharacterEmitter(_load_engine(folder, engine, device), load_vocabulary(folder))


def _load_engine(folder: Path, engine: str, device: str) -> Engine:
    if device != "cpu" or engine in ("torch", "bfloat16"):
        if engine in GRAPH_FILES:
            raise ValueError(f"The {engine} engine runs on the CPU. On {device}, use torch or bfloat16.")
        if is_export(folder):
            raise ValueError(f"{folder} is an export, which runs on the CPU in int8 or float32.")
        from .torch import TorchEngine

        return TorchEngine.on_device(load_model(folder), device, engine)
    precision = fastest_precision() if engine == "auto" else engine
    if is_export(folder):
        return _open_export(folder, precision)
    config, weights = read_weights(folder)
    graphs = find_graphs(folder, config, weights, precision)
    return ON_CPU[precision](graphs.network, graphs.constants(weights), weights, config)


def read_weights(folder: Path) -> tuple[dict[str, Any], Arrays]:
    """A tagger's configuration, and its weights with the floating ones in float32."""
    config = read_config(folder)
    with suppress(OSError, LookupError, TypeError, ValueError):
        weights = read_tensors(folder / WEIGHTS_FILE)
        if _fit_as_they_are(weights, config):
            return config, {name: _widened(value) for name, value in weights.items()}
    # The model mends what can be mended, such as bfloat16 or edited labels, and names any other fault.
    model = load_model(folder).float()
    head = "id2label", "head_types", "enclosing_types", "tag_scheme", "constrained"
    config |= {name: getattr(model.config, name) for name in head}
    return config, {name: value.numpy() for name, value in model.state_dict().items()}


def _fit_as_they_are(weights: Arrays, config: dict[str, Any]) -> bool:
    labels = [config["id2label"][str(index)] for index in range(len(config["id2label"]))]
    size, is_nested = len(States.of_config(config)) + 1, bool(config.get("enclosing_types"))
    return (
        _is_signed(weights, config)
        and types_of(labels) == config["head_types"]
        and weights[TRANSITIONS].shape == (*[2] * is_nested, size, size)
    )


def _is_signed(weights: Arrays, config: dict[str, Any]) -> bool:
    return weights.get("signature") == weights_signature(config["vocabulary_id"], config["head_types"])


def _widened(weight: np.ndarray) -> np.ndarray:
    return weight if weight.dtype.kind in "iu" else weight.astype(np.float32, copy=False)


def _open_export(folder: Path, precision: str) -> OnnxEngine:
    config, graph, tables = read_config(folder), folder / GRAPH_FILES[precision], folder / TABLES_FILE
    weights = read_tensors(tables) if tables.exists() else {}  # in format 1 each graph is whole, with its weights
    engine = ON_CPU[precision] if weights else OnnxEngine
    if weights and not _is_signed(weights, config):
        raise OSError(f"{tables} and {CONFIG_FILE} come from different checkpoints.")
    try:
        return engine(graph.read_bytes(), {}, weights, config)
    except (*BAD_GRAPH, KeyError, ValueError) as error:
        raise OSError(f"{graph} is truncated, damaged or without its {TABLES_FILE} ({error}).") from error
