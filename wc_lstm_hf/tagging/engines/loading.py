"""From a name, a folder or a Hub id to an emitter. torch is imported only if there is no ONNX engine yet."""

import hashlib
import logging
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from ...checkpoints import CONFIG_FILE, GRAPH_FILES, WEIGHTS_FILE, is_export, load_model, load_vocabulary, read_config
from ...models.checkpoint_format import CHUNKER_TYPE
from ..emitters import CharacterEmitter, ChunkerEmitter, Emitter, Engine
from ..linear_chunker import LinearChunker
from .onnx import OnnxEngine, fastest_precision

logger = logging.getLogger(__name__)

ENGINES = ("auto", "int8", "float32", "torch", "bfloat16")


def _cached_engine(folder: Path, precision: str) -> OnnxEngine:
    """Keyed by the checkpoint's content and by the code that is traced, so an entry is never stale."""
    here = Path(__file__).parent
    sources = [
        folder / CONFIG_FILE,
        folder / WEIGHTS_FILE,
        here / "export.py",
        here / "../../models/modeling_wc_lstm.py",
    ]
    key = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:24]
    path = Path(os.environ.get("WC_LSTM_CACHE") or user_cache_path("wc_lstm_hf"), f"{key}.{GRAPH_FILES[precision]}")
    with suppress(OSError):  # absent or damaged: make it again
        return OnnxEngine.load(path)

    logger.info("Preparing this checkpoint for fast tagging; later runs skip this step.")
    from .export import export_graph

    graph = export_graph(load_model(folder), precision)
    with suppress(OSError):  # with nowhere to write, tagging works all the same
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            Path(scratch, path.name).write_bytes(graph)
            Path(scratch, path.name).replace(path)
    return OnnxEngine(graph)


def _load_engine(folder: Path, engine: str, device: str) -> Engine:
    if device != "cpu" or engine in ("torch", "bfloat16"):
        if engine in GRAPH_FILES:
            raise ValueError(f"The {engine} engine runs on the CPU. On {device}, use torch or bfloat16.")
        from .torch import TorchEngine

        return TorchEngine.on_device(load_model(folder), device, engine)
    precision = fastest_precision() if engine == "auto" else engine
    graph = folder / GRAPH_FILES[precision]
    loaded = OnnxEngine.load(graph) if is_export(folder) else _cached_engine(folder, precision)
    if loaded.vocabulary_id != read_config(folder).get("vocabulary_id"):
        raise OSError(f"{folder}: {GRAPH_FILES[precision]} and {CONFIG_FILE} come from different checkpoints.")
    return loaded


def load_emitter(folder: Path, engine: str = "auto", device: str = "cpu") -> Emitter:
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(ENGINES)}, not {engine!r}.")
    if read_config(folder)["model_type"] == CHUNKER_TYPE:
        if (engine, device) != ("auto", "cpu"):
            raise ValueError(f"{folder} holds a feature CRF, which runs on the CPU and has no choice of engine.")
        return ChunkerEmitter(LinearChunker.load(folder))
    return CharacterEmitter(_load_engine(folder, engine, device), load_vocabulary(folder))
