"""Where a network's graphs come from: the package, the user's cache, or else a new trace."""

import hashlib
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ...checkpoints import load_model, load_vocabulary, replacing
from ...pretrained import PACKAGED, cache_folder
from ..emitters import Arrays
from .onnx import TRANSITIONS, Graphs, has_open_rows

logger = logging.getLogger(__name__)

PACKAGE = Path(__file__).parents[2]
BUNDLED_GRAPHS = PACKAGED / "graphs"
TRACED_CODE = ("models/*.py", "tagging/engines/*.py")
# Any other field of a configuration counts as shaping the graphs, so that a new one cannot be forgotten.
SHAPELESS_FIELDS = {
    *("architectures", "auto_map", "dtype", "format_version", "transformers_version", "use_cache"),
    *("id2label", "label2id", "head_types", "enclosing_types", "identifiers", "tag_scheme", "constrained"),
    *("vocabulary_id", "char_vocab_size", "word_vocab_size", "variant_rows"),
    *("dropout", "word_dropout", "freeze_char_embeddings", "freeze_word_embeddings"),
}


def graphs_name(config: Mapping[str, Any], weights: Arrays, precision: str) -> str:
    """The same for all checkpoints of one shape, whatever their weights, characters, words and types."""
    fields = {name: value for name, value in config.items() if name not in SHAPELESS_FIELDS}
    shapes = {
        name: [value.dtype.name, *value.shape[has_open_rows(name) :]]
        for name, value in weights.items()
        if name != TRANSITIONS and not name.endswith("char_rows")
    }
    return f"{_digest(json.dumps([fields, shapes], sort_keys=True).encode())}.{precision}.zip"


def find_graphs(folder: Path, config: Mapping[str, Any], weights: Arrays, precision: str) -> Graphs:
    """The graphs for the checkpoint in `folder`, which has this `config` and these `weights`."""
    name = graphs_name(config, weights, precision)
    if graphs := read_graphs(BUNDLED_GRAPHS / name):
        return graphs
    code = b"".join(file.read_bytes() for pattern in TRACED_CODE for file in sorted(PACKAGE.glob(pattern)))
    path = cache_folder() / f"{_digest(code)}.{name}"
    if graphs := read_graphs(path):
        return graphs
    graphs = trace_graphs(folder, precision)
    with suppress(OSError):  # with nowhere to write, tagging works all the same
        write_graphs(graphs, path)
    return graphs


def trace_graphs(folder: Path, precision: str) -> Graphs:
    model, vocabulary = load_model(folder), load_vocabulary(folder)
    logger.info("Preparing this shape of network for fast tagging; later runs skip this step.")
    from .tracing import trace

    return trace(model, vocabulary, precision)


def read_graphs(path: Path) -> Graphs | None:
    """None if the file is absent or damaged, which a zip file's checksums tell."""
    try:
        with ZipFile(path) as archive:
            return Graphs(*(archive.read(f"{field}.onnx") for field in Graphs._fields))
    except Exception:  # what zipfile raises depends on which byte is wrong
        return None


def write_graphs(graphs: Graphs, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as staged, ZipFile(staged, "w") as archive:
        for field, graph in graphs._asdict().items():
            archive.writestr(ZipInfo(f"{field}.onnx"), graph, ZIP_DEFLATED)  # undated, so that builds repeat


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
