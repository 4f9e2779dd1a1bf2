"""A folder that tags with ONNX Runtime alone."""

import json
import re
import shutil
from importlib import metadata
from pathlib import Path

import onnx
from safetensors.numpy import save_file

from ...checkpoints import (
    CARD_FILE,
    CONFIG_FILE,
    DICTIONARY_FILE,
    GRAPH_FILES,
    REQUIREMENTS_FILE,
    TABLES_FILE,
    check_output,
    is_export,
    load_vocabulary,
    locate,
    read_config,
    writing,
)
from ...models.checkpoint_format import CHUNKER_TYPE
from ..emitters import Arrays
from .cache import find_graphs
from .int8 import is_kernel_weight
from .loading import ON_CPU, read_weights
from .onnx import CRF_METADATA, TRANSITIONS, Graphs, has_open_rows

LIBRARIES = (
    *("click", "google-re2", "jinja2", "joblib", "numba", "numpy", "onnxruntime"),
    *("phonenumberslite", "platformdirs", "python-stdnum", "safetensors", "wrapt"),
)


def export_checkpoint(model: str | Path, output: Path, overwrite: bool = False, revision: str | None = None) -> None:
    folder = locate(model, revision=revision)
    if is_export(folder) or read_config(folder)["model_type"] == CHUNKER_TYPE:
        raise ValueError(f"{model} needs no export: it tags without torch as it is.")
    check_output(output, overwrite, [folder], exporting=True)
    config, weights = read_weights(folder)
    graphs = {precision: find_graphs(folder, config, weights, precision) for precision in GRAPH_FILES}
    crf = {"vocabulary_id": config["vocabulary_id"], "types": config["head_types"]}
    crf["transitions"] = weights[TRANSITIONS].tolist()
    tables = {name: weights[name] for name in weights if has_open_rows(name) or is_kernel_weight(name)}
    tables["signature"] = weights["signature"]
    with writing(output) as staged:
        for precision, name in GRAPH_FILES.items():
            network = _with_constants(graphs[precision], weights)
            crf["is_whole"] = ON_CPU[precision].is_whole
            onnx.helper.set_model_props(network, {CRF_METADATA: json.dumps(crf)})
            onnx.save(network, staged / name)
        save_file(tables, staged / TABLES_FILE)
        load_vocabulary(folder).save(staged)
        (staged / CONFIG_FILE).write_text(json.dumps(config, indent=2) + "\n")
        (staged / REQUIREMENTS_FILE).write_text(_requirements())
        for name in (DICTIONARY_FILE, CARD_FILE):
            if (folder / name).exists():
                shutil.copyfile(folder / name, staged / name)


def _with_constants(graphs: Graphs, weights: Arrays) -> onnx.ModelProto:
    network, constants = onnx.load_from_string(graphs.network), graphs.constants(weights)
    for initializer in network.graph.initializer:
        if initializer.name in constants:
            initializer.CopyFrom(onnx.numpy_helper.from_array(constants[initializer.name], initializer.name))
    return network


def _requirements() -> str:
    """With the versions that the package asks for. An editable install's list may be stale, and lack a library."""
    package = metadata.distribution("wc_lstm_hf")
    declared = {re.split(r"[^\w-]", line)[0]: line for line in package.requires or () if "extra" not in line}
    heading = f"# To tag without torch, install these, and wc_lstm_hf>={package.version} with --no-deps."
    return "\n".join([heading, *(declared.get(name, name) for name in LIBRARIES), ""])
