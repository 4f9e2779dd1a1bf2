"""The ONNX engines: their agreement with torch, their graphs' cache, and exports."""

import json
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
from configparser import ConfigParser
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from llvmlite.binding import get_host_cpu_features
from safetensors.torch import load_file, save_file

from wc_lstm_hf import Tagger, WCLSTMForTokenClassification, build_model, pretrained_path
from wc_lstm_hf.checkpoints import GRAPH_FILES
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.configuration_wc_lstm import STRATEGIES
from wc_lstm_hf.tagging.engines import cache, tracing
from wc_lstm_hf.tagging.engines.export import export_checkpoint
from wc_lstm_hf.tagging.engines.loading import read_weights
from wc_lstm_hf.tagging.engines.onnx import Graphs

SENTENCE = "王小明在杭州的浙江大学读书。"
WORDS = ["公司", "远帆公司", "帆公司"]
PROJECTED = {"strategy": "joined", "both_word_ends": True, "quantized_words": True, "projection_size": 6}
PROJECTED |= {"freeze_word_embeddings": True}


@pytest.fixture(scope="module")
def texts(toy_data):
    return [example.text for example in read_corpus(toy_data / "train.bio")]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(pretrained_path(), tmp_path / "copy")


@pytest.fixture
def no_tracing(monkeypatch):
    monkeypatch.setattr(tracing, "trace", lambda *_: pytest.fail("traced"))


def new_model(texts, types=("A",), words=WORDS, **settings):
    torch.manual_seed(len(texts))
    model, tokenizer = build_model(texts, list(types), lexicon=words, **{"hidden_size": 8} | settings)
    if model.config.quantized_words:
        model.wc_lstm.words.embeddings.weight.random_(-127, 128)
        model.wc_lstm.words.embeddings.scale.fill_(0.002)
    return model.eval(), tokenizer


def save(model, tokenizer, folder):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def assert_agrees(emitter, reference, texts, tolerance):
    assert emitter.states.names == reference.states.names
    np.testing.assert_array_equal(emitter.transitions, reference.transitions)
    for batch in (texts, texts[:1], ["帆"]):
        np.testing.assert_allclose(emitter(batch).emissions, reference(batch).emissions, atol=tolerance)


def assert_agrees_with_torch(folder, texts, engine, tolerance):
    emitter, reference = (Tagger.from_pretrained(folder, engine=name).emitter for name in (engine, "torch"))
    assert_agrees(emitter, reference, texts, tolerance)


def run_python(program, *arguments, **environment):
    command = [sys.executable, "-c", program, *arguments]
    environment = {name: value for name, value in (os.environ | environment).items() if value is not None}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_traces(strategy, texts, tmp_path):
    assert_agrees_with_torch(save(*new_model(texts, strategy=strategy), tmp_path), texts, "float32", 1e-5)


def test_one_trace_serves_every_checkpoint_of_its_shape(texts, tmp_path, request):
    assert_agrees_with_torch(save(*new_model(texts, **PROJECTED), tmp_path / "first"), texts, "int8", 0.01)
    request.getfixturevalue("no_tracing")
    other = new_model(texts[:9], ["A", "B", "C"], [*WORDS, "医院"], **PROJECTED, dropout=0.1, slots=3)
    assert_agrees_with_torch(save(*other, tmp_path / "other"), texts, "int8", 0.01)


@pytest.mark.parametrize("strategy", ["longest", "attention"])
def test_int8_serves_odd_sizes_and_ignores_a_texts_neighbours(strategy, texts, tmp_path):
    """Each direction reads its own words, no size is a whole number of registers, and the states fill two blocks."""
    sizes = {"hidden_size": 19, "char_embedding_size": 7, "word_embedding_size": 6}
    model, tokenizer = new_model(texts, "ABCDEFGHIJKLMNPQ", strategy=strategy, **sizes)
    model.wc_lstm.char_embeddings.weight.data *= 100  # as a user's own vectors may be of any size
    for lstm in (model.wc_lstm.forward_lstm, model.wc_lstm.backward_lstm):
        lstm.weight_ih_l0.data[:, :7] /= 100
    folder = save(model, tokenizer, tmp_path)
    assert_agrees_with_torch(folder, texts, "int8", 0.01)
    emitter = pickle.loads(pickle.dumps(Tagger.from_pretrained(folder, engine="int8").emitter))
    alone = np.concatenate([emitter([text]).emissions for text in texts])
    np.testing.assert_allclose(emitter(texts).emissions, alone, atol=0.002)


MULTIPLY = """
import json, numpy as np
from wc_lstm_hf.models.kernels import lean_kernel
from wc_lstm_hf.tagging.engines.int8_kernels import ByteMatrix, Room, add_products

multiply = lean_kernel(lambda matrix, x, at, totals, room: add_products(matrix, x, at, totals, at, range(5), room))
generator, errors = np.random.default_rng(0), []
for rows, columns in generator.integers(1, 200, (30, 2)):
    # Whole numbers that use the full range are multiplied exactly, unless a sum overflows.
    matrix = generator.choice([-1, -1, 1, 1, 0, 0.3], (rows, columns)).astype(np.float32)
    values = generator.choice([-127, 127, 127, 0, -5], (5, columns)).astype(np.float32)
    matrix[0], values[:, 0] = 1, 127
    totals, rounded = np.ones((5, 256), np.float32), ByteMatrix.of(matrix)
    multiply(rounded, values, np.array([1, 4, 2, 0, 3]), totals, Room.of(columns, 1))
    scales = rounded.scales[:rows]
    errors.append(float(abs(np.rint((totals[:, :rows] - 1) / scales) - values @ np.rint(matrix.T / scales)).max()))
print(json.dumps(errors))
"""


@pytest.mark.parametrize("feature", ["sse2", "avx2", "avxvnni", "avx512vnni"])
def test_products_of_bytes_are_exact_with_each_kind_of_instruction(feature):
    is_present = get_host_cpu_features().get(feature)
    if not is_present and feature != "sse2":
        pytest.skip(f"this CPU lacks {feature}")
    features = f"+{feature}" if is_present else ""
    assert run_python(MULTIPLY, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features) == [0] * 30


@pytest.mark.parametrize(("engine", "tolerance"), [("float32", 1e-3), ("int8", 1.0)])
@pytest.mark.parametrize("name", ["ner", "pp"])
def test_the_bundled_graphs_match_the_bundled_weights(name, engine, tolerance, texts):
    """If this fails, run `python -m scripts.graphs`."""
    path = cache.BUNDLED_GRAPHS / cache.graphs_name(*read_weights(Path(pretrained_path(name))), engine)
    assert path.stat().st_size < 20_000
    network = onnx.load_from_string(cache.read_graphs(path).network)
    assert sum(node.op_type.endswith("LSTM") for node in network.graph.node) == (2 if engine == "float32" else 0)
    assert not any(b".py" in graph for graph in cache.read_graphs(path))  # no stack trace with a path in it
    assert_agrees_with_torch(name, texts, engine, tolerance)


def test_weights_that_change_in_place_are_the_ones_used(copy, texts, no_tracing):
    weights = load_file(copy / "model.safetensors")
    weights["wc_lstm.forward_lstm.weight_hh_l0"] *= -1
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    assert_agrees_with_torch(copy, texts, "float32", 1e-3)


def test_bfloat16_weights_and_edited_labels_are_read_as_torch_reads_them(copy, texts, no_tracing):
    config = json.loads((copy / "config.json").read_bytes())
    fewer = {"id2label": {"0": "O", "1": "B-PER", "2": "I-PER", "3": "B-LOC"}, "label2id": None}
    (copy / "config.json").write_text(json.dumps(config | fewer))
    assert Tagger.from_pretrained(copy, identifiers=False).types == ["PER", "LOC"]
    assert_agrees_with_torch(copy, texts, "float32", 1e-3)

    (copy / "config.json").write_text(json.dumps(config))
    weights = load_file(copy / "model.safetensors")
    weights = {name: value.bfloat16() if value.is_floating_point() else value for name, value in weights.items()}
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    assert_agrees_with_torch(copy, texts, "float32", 1e-3)


def test_another_checkpoints_weights_are_refused(copy):
    shutil.copy(Path(pretrained_path("pp"), "model.safetensors"), copy)
    with pytest.raises((OSError, RuntimeError), match=r"different checkpoints|mismatch"):
        Tagger.from_pretrained(copy)


def test_a_subclass_opens_and_its_own_layers_are_named(texts, tmp_path, caplog):
    class WithAnotherHead(WCLSTMForTokenClassification):
        def __init__(self, config):
            super().__init__(config)
            self.topics = torch.nn.Linear(2, 2, bias=False)

    model, tokenizer = new_model(texts)
    WithAnotherHead._auto_class = None  # its code is not to be saved with it
    Tagger.from_pretrained(save(WithAnotherHead(model.config), tokenizer, tmp_path), engine="torch")
    assert "also has topics.weight" in caplog.text


class TestTheCache:
    GRAPHS = Graphs(b"prepare" * 20, b"network" * 20)

    @pytest.fixture
    def find(self, tmp_path, monkeypatch):
        """Finds the graphs of a made-up shape, and says whether it had to trace them."""
        traces = []
        monkeypatch.setenv("WC_LSTM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(cache, "trace_graphs", lambda *_: traces.append(1) or self.GRAPHS)

        def has_to_trace(precision="int8", weights=(), **config):
            traces.clear()
            assert cache.find_graphs(tmp_path, config, dict(weights), precision) == self.GRAPHS
            return bool(traces)

        return has_to_trace

    def test_a_damaged_entry_is_never_used(self, find, tmp_path):
        assert find() and not find()
        (entry,) = (tmp_path / "cache").iterdir()
        whole, generator = entry.read_bytes(), random.Random(0)
        for position in range(0, len(whole), 3):
            entry.write_bytes(whole[:position])
            assert find()
            entry.write_bytes(whole[:position] + generator.randbytes(1) + whole[position + 1 :])
            find()

    def test_the_key_covers_the_shape(self, find):
        assert find(strategy="longest") and not find(strategy="longest", vocabulary_id="other")
        assert find(strategy="shortest") and find(strategy="longest", some_new_field=1)
        assert find("float32", strategy="longest")
        table = "wc_lstm.char_embeddings.weight"
        assert find(weights={table: np.zeros((3, 2))}) and not find(weights={table: np.ones((4, 2))})
        assert find(weights={table: np.zeros((3, 5))})

    def test_the_key_covers_the_code(self, find, tmp_path, monkeypatch):
        package = shutil.copytree(cache.PACKAGE, tmp_path / "package", ignore=shutil.ignore_patterns("pretrained"))
        monkeypatch.setattr(cache, "PACKAGE", package)
        assert find()
        for name in (
            "models/encoders.py",
            "models/vocabulary.py",
            "tagging/engines/torch.py",
            "tagging/engines/onnx.py",
        ):
            (package / name).write_text("changed")
            assert find() and not find()

    def test_having_nowhere_to_write_is_no_obstacle(self, find, tmp_path):
        (tmp_path / "cache").touch()
        assert find() and find()


WITH_ONLY_THE_REQUIREMENTS = """
import json, sys

sys.modules.update(dict.fromkeys(sys.argv[3:]))  # importing any of these now raises
from wc_lstm_hf import Tagger
from wc_lstm_hf.cli import main

export, text = sys.argv[1:3]
engines = ("auto", "float32")
found = [Tagger.from_pretrained(model, engine=engine)(text) for model in ("ner", export) for engine in engines]
assert Tagger.from_pretrained(export)([text] * 500)[-1]  # on several threads
print("[", json.dumps(found), ",", flush=True)
main(["tag", "--model", export, text], standalone_mode=False)
print("]")
"""


def test_an_export_and_the_bundled_tagger_need_only_the_exports_requirements(tagger, tmp_path, no_tracing):
    export_checkpoint("ner", tmp_path / "export")
    setup = ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    heading, *lines = (tmp_path / "export" / "requirements.txt").read_text().splitlines()
    declared = setup["options"]["install_requires"].split()
    listed, every = ({re.split(r"[<>=]", line)[0].replace("-", "_") for line in each} for each in (lines, declared))
    assert "--no-deps" in heading and listed < every
    assert set(lines) - listed <= set(metadata.requires("wc_lstm_hf"))
    absent = every - listed
    assert {"torch", "transformers", "onnx"} <= absent

    arguments = WITH_ONLY_THE_REQUIREMENTS, tmp_path / "export", SENTENCE, *absent
    found, printed = run_python(*arguments, WC_LSTM_CACHE=str(tmp_path / "cache"))
    assert found == [tagger(SENTENCE), Tagger.from_pretrained(engine="float32")(SENTENCE)] * 2
    assert [entity["word"] for entity in printed["entities"]] == [entity["word"] for entity in found[0]] != []
    assert not list((tmp_path / "cache").rglob("*.zip"))  # nothing was traced


def test_the_requirements_are_whole_though_the_install_is_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(metadata.Distribution, "requires", ["numpy>=2", "torch", 'click>=99; extra == "test"'])
    export_checkpoint("ner", tmp_path)
    assert {"numpy>=2", "joblib", "click"} < set((tmp_path / "requirements.txt").read_text().splitlines())


def test_an_export_is_whole_onnx_with_each_table_once(tmp_path, no_tracing):
    export_checkpoint("ner", tmp_path)
    tables = {name for name in load_file(tmp_path / "tables.safetensors") if name != "signature"}
    for name in GRAPH_FILES.values():
        graph = onnx.load(tmp_path / name)
        onnx.checker.check_model(graph)
        assert {"wc_lstm.words.embeddings.weight"} < tables & {given.name for given in graph.graph.input}
        assert graph.ByteSize() < 2_000_000
    with pytest.raises(FileExistsError, match="--overwrite"):
        export_checkpoint("pp", tmp_path)
    with pytest.raises(ValueError, match="needs no export"):
        export_checkpoint(tmp_path, tmp_path / "again")
    with pytest.raises(ValueError, match="is an export"):
        Tagger.from_pretrained(tmp_path, engine="torch")
    export_checkpoint("pp", tmp_path, overwrite=True)
    assert Tagger.from_pretrained(tmp_path).types == ["PP"]


def test_an_export_never_replaces_its_source(copy):
    with pytest.raises(FileExistsError, match="is an input"):
        export_checkpoint(copy, copy, overwrite=True)


@pytest.mark.parametrize("name", ["model.onnx", "tables.safetensors"])
def test_a_damaged_or_mixed_export_names_the_file(name, tmp_path):
    for model in ("ner", "pp"):
        export_checkpoint(model, tmp_path / model)
    file = tmp_path / "ner" / name
    for content, fault in [((tmp_path / "pp" / name).read_bytes(), "different checkpoints"), (b"\x08", "truncated")]:
        file.write_bytes(content)
        with pytest.raises(OSError, match=f"{name}.*{fault}"):
            Tagger.from_pretrained(file.parent, engine="float32")
    file.unlink()
    with pytest.raises(OSError, match=name):
        Tagger.from_pretrained(file.parent, engine="float32")


def test_an_export_with_weights_of_another_shape_or_swapped_graphs_is_refused(tmp_path):
    export_checkpoint("ner", tmp_path)
    tables, name = load_file(tmp_path / "tables.safetensors"), "wc_lstm.backward_lstm.weight_ih_l0"
    save_file(tables | {name: tables[name].repeat(1, 2)}, tmp_path / "tables.safetensors")
    with pytest.raises(OSError, match="different checkpoints"):
        Tagger.from_pretrained(tmp_path, engine="int8")
    shutil.copyfile(tmp_path / "model.int8.onnx", tmp_path / "model.onnx")
    with pytest.raises(OSError, match="the other engine's"):
        Tagger.from_pretrained(tmp_path, engine="float32")


# ONNX Runtime itself is never loaded here, so it has no chance to report.
WITH_A_MOCK_RUNTIME = """
import importlib.abc, importlib.util, json, os, sys
from unittest.mock import MagicMock

class Runtime(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, *_):
        return importlib.util.spec_from_loader(name, self, is_package=True) if name.startswith("onnxruntime") else None
    def create_module(self, spec):
        return MagicMock(__path__=[], variable=os.environ.get("ORT_DISABLE_TELEMETRY"))
    def exec_module(self, module):
        pass

sys.meta_path.insert(0, Runtime())
if sys.argv[1] == "first":
    import onnxruntime
from wc_lstm_hf import Tagger
import onnxruntime
print(json.dumps([onnxruntime.variable, onnxruntime.disable_telemetry_events.called]))
"""


@pytest.mark.parametrize(
    ("imported", "users_choice", "expected"),
    [("by us", None, ["1", True]), ("first", None, [None, True]), ("by us", "0", ["0", False])],
)
def test_telemetry_is_off_unless_the_user_chose(imported, users_choice, expected):
    assert run_python(WITH_A_MOCK_RUNTIME, imported, ORT_DISABLE_TELEMETRY=users_choice) == expected
