import json
import resource
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from wc_lstm_hf import (
    Tagger,
    WCLSTMTokenizer,
    build_model,
    encode_dataset,
    evaluate_tagger,
    load_corpus,
    pretrained_path,
    train,
)
from wc_lstm_hf.checkpoints import WORK_FOLDER
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.schemes import Span, tags_to_spans
from wc_lstm_hf.training import encoding, trainer
from wc_lstm_hf.training.encoding import Pieces, SimilarLengthSampler, collate, cut_example, encode_examples
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.recipes import RECIPES, Recipe
from wc_lstm_hf.training.start import resolve_start
from wc_lstm_hf.training.trainer import Progress, training_arguments
from wc_lstm_hf.training.word_vectors import training_seen_words

SHORT = Recipe(epochs=3)


@pytest.fixture(scope="module")
def splits(toy_data):
    return read_corpus(toy_data / "train.bio"), read_corpus(toy_data / "dev.bio")


def test_defaults_learn_and_the_saved_model_is_the_scored_one(splits, tmp_path):
    scores = train(*splits, tmp_path, recipe=Recipe(epochs=8), lexicon=["鑫垚犇"])
    assert scores.f1 > 0.9
    saved = Tagger.from_pretrained(tmp_path, engine="torch")
    assert score(saved, splits[1]) == scores
    assert "鑫垚犇" in saved.emitter.vocabulary.lexicon.pairs()
    assert f"{100 * scores.f1:.2f}" in (tmp_path / "README.md").read_text(encoding="utf-8")
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".md", ".py", ".safetensors", ".txt"}
    with pytest.raises(FileExistsError, match="finished model"):
        train(*splits, tmp_path)


@pytest.mark.parametrize("frozen", [False, True])
def test_the_starts_bytes_change_only_for_words_of_the_corpus(splits, tmp_path, frozen):
    train(*splits, tmp_path, recipe=Recipe(epochs=2, config={"freeze_word_embeddings": True} if frozen else {}))
    before = load_file(Path(pretrained_path("start"), "model.safetensors"))["words.embeddings.weight"]
    after = load_file(tmp_path / "model.safetensors")["wc_lstm.words.embeddings.weight"]
    inputs = WCLSTMTokenizer.from_pretrained(tmp_path).vocabulary.encode([example.text for example in splits[0]])
    changed = set((before != after).any(1).nonzero().flatten().tolist())
    assert after.dtype == torch.int8 and bool(changed) != frozen
    assert f"| freeze_word_embeddings | {frozen} |" in (tmp_path / "README.md").read_text(encoding="utf-8")
    assert changed <= {*inputs["forward_word_ids"].flat, *inputs["backward_word_ids"].flat} - {0, 1}


def test_the_papers_recipe_learns_from_vectors_alone(splits, tmp_path):
    assert train(*splits, tmp_path, recipe=replace(RECIPES["paper"], epochs=12)).f1 > 0.6
    config = json.loads((tmp_path / "config.json").read_text())
    assert [config[f"{name}_size"] for name in ("char_embedding", "word_embedding", "hidden")] == [50, 50, 100]


@pytest.mark.parametrize("name", ["paper", "paper-large"])
def test_the_papers_recipes_use_its_optimiser(name, tmp_path):
    arguments = training_arguments(RECIPES[name], tmp_path, 0, "cpu")
    assert (arguments.optim, arguments.learning_rate, RECIPES[name].decay) == ("sgd", 0.015, 0.05)
    assert RECIPES[name].encoder_share == 1


def test_an_interrupted_run_resumes_to_the_same_weights(splits, tmp_path, monkeypatch):
    recipe = replace(RECIPES["paper-adamw"], epochs=3)  # which trains the word vectors too
    train(*splits, tmp_path / "whole", recipe=recipe)
    epochs = []

    def stop_in_the_third_epoch(self, args, state, control, **kwargs):
        epochs.append(state.epoch)
        if len(epochs) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "on_epoch_begin", stop_in_the_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        train(*splits, tmp_path / "cut", recipe=recipe)
    with pytest.raises(FileExistsError, match="other data or settings"):
        train(*splits, tmp_path / "cut", recipe=recipe, seed=1)
    for name in ("trainer_state.json", "model.safetensors", "optimizer.pt"):
        files = {file: file.read_bytes() for file in (tmp_path / "cut").rglob(name)}
        for file, content in files.items():
            file.write_bytes(content[:-99])
        with pytest.raises(OSError, match=f"{name} is truncated or damaged"):
            train(*splits, tmp_path / "cut", recipe=recipe, overwrite=True)
        for file, content in files.items():  # as Windows writes them
            file.write_bytes(content.replace(b"\n", b"\r\n") if file.suffix == ".json" else content)
    train(*splits, tmp_path / "cut", recipe=recipe)
    assert epochs == [0, 1, 2, 2]
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("whole", "cut")))
    assert not (tmp_path / "cut" / WORK_FOLDER).exists()


def test_adding_a_type_keeps_the_old_ones(splits, tmp_path):
    frames = ["{}治好了王小明的病。", "医生在上海开了{}。", "他每天吃{}。", "{}很便宜。"]
    drugs = ["阿莫西林", "布洛芬", "青霉素", "头孢", "板蓝根", "胰岛素", "止咳糖浆", "红霉素"]
    examples = [
        Example(frame.format(drug), (Span(frame.index("{"), frame.index("{") + len(drug), "DRUG"),))
        for frame in frames
        for drug in drugs
    ]
    unmarked = [Example(example.text) for example in splits[0][:64]]  # full of names, which must not become O
    assert (
        train(examples * 4 + unmarked, examples, tmp_path, start="ner", recipe=Recipe(epochs=8)).types["DRUG"].f1 == 1
    )
    before, after = (score(Tagger.from_pretrained(model, engine="torch"), splits[1]) for model in ("ner", tmp_path))
    assert after.of_types(["PER", "LOC", "ORG"]).f1 > before.of_types(["PER", "LOC", "ORG"]).f1 - 0.05
    assert "| encoder_share | 0.04 |" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_data_with_fewer_types_trains_at_the_full_rate_and_scores_as_evaluate_does(splits, tmp_path):
    fewer, dev = ([replace(e, spans=tuple(s for s in e.spans if s.label != "ORG")) for e in split] for split in splits)
    scores = train(fewer, dev, tmp_path, start="ner", recipe=Recipe(epochs=1))
    tagger = Tagger.from_pretrained(tmp_path, engine="torch")
    assert list(scores.types) == ["LOC", "PER"] and evaluate_tagger(tagger, dev).scores == scores
    assert score(tagger, splits[1]).types["ORG"].recall > 0.5
    assert "| encoder_share | 0.2 |" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_partly_annotated_text_does_not_teach_o(splits, tmp_path):
    """Two sentences in three leave their people unmarked."""
    examples = [
        replace(example, spans=tuple(s for s in example.spans if s.label != "PER"), unlabelled_types=("PER",))
        if index % 3
        else example
        for index, example in enumerate(splits[0])
    ]
    assert train(examples, splits[1], tmp_path, recipe=Recipe(epochs=8)).types["PER"].recall > 0.9


def test_runs_that_cannot_work_are_refused_before_training(splits, tmp_path):
    with pytest.raises(ValueError, match="--label-map"):
        train(splits[0], [Example("北京", (Span(0, 2, "NS"),))], tmp_path)
    with pytest.raises(ValueError, match="--label-map loc=LOC, or --drop-types"):
        train(*[[Example("北京", (Span(0, 2, "loc"),))]] * 2, tmp_path, start="ner")
    with pytest.raises(ValueError, match="hidden_size=7"):
        train(*splits, tmp_path, start="ner", recipe=Recipe(config={"hidden_size": 7}))
    with pytest.raises(ValueError, match="not available"):
        train(*splits, tmp_path, device="cuda:99")
    with pytest.raises(ValueError, match="--revision"):
        train(*splits, tmp_path, revision="v1")
    with pytest.raises(ValueError, match="paper-large"):
        train(*splits, tmp_path, recipe="papers")
    with pytest.raises(TypeError, match="Did you mean 'dropout'"):
        train(*splits, tmp_path, recipe=Recipe(config={"drop_out": 0.1}))
    with pytest.raises(TypeError, match="Did you mean 'lexicon'"):
        build_model(["北京"], ["LOC"], lexicons=["北京"])
    assert not any(tmp_path.iterdir())
    (tmp_path / "notes.md").write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        train(*splits, tmp_path)


def test_training_only_the_seen_words_gives_the_same_step():
    results = []
    for restricted in (False, True):
        torch.manual_seed(0)
        model, tokenizer = build_model(
            ["南京市"], ["LOC"], lexicon=["长江", "南京", "大桥", "南京市"], strategy="average"
        )
        dataset = encode_examples([Example("南京市", (Span(0, 3, "LOC"),))], tokenizer.vocabulary, model.labels)
        model.config.freeze_word_embeddings = not restricted  # the context then leaves the model alone
        with training_seen_words(model, tokenizer.vocabulary, ["南京市"], Recipe()):
            assert len(next(model.wc_lstm.words.embeddings.parameters())) == (5 if restricted else 6)
            model(**collate(dataset)).loss.backward()
            torch.optim.Adam(model.parameters()).step()
        results.append(model.state_dict())
    torch.testing.assert_close(*results)


@given(
    st.lists(
        st.tuples(st.sampled_from("字字。，"), st.sampled_from(["O", "O", "B-A", "I-A", "B-?", "I-?"])), min_size=1
    )
)
def test_cutting_loses_nothing(tokens):
    text, marked = "".join(character for character, _ in tokens), tags_to_spans(tag for _, tag in tokens)
    spans = tuple(span for span in marked if span.label == "A")
    regions = tuple(span[:2] for span in marked if span.label == "?")
    joined, found, unknown = "", [], []
    for piece in cut_example(Example(text, spans, regions), length=4):
        found += [Span(start + len(joined), end + len(joined), label) for start, end, label in piece.spans]
        unknown += [position + len(joined) for region in piece.unlabelled for position in range(*region)]
        joined += piece.text
    assert (joined, tuple(found), unknown) == (text, spans, [i for region in regions for i in range(*region)])


def test_spans_may_come_in_any_order():
    pieces = cut_example(Example("北京，上海", (Span(3, 5, "LOC"), Span(0, 2, "LOC"))), length=3)
    assert list(pieces) == [Example("北京，", (Span(0, 2, "LOC"),)), Example("上海", (Span(0, 2, "LOC"),))]


@pytest.mark.parametrize("places", [[(0, 5)], [(-1, 2)], [(2, 2)], [(4, 6)], [(0, 2), (0, 2)], [(0, 3), (2, 4)]])
def test_spans_that_cannot_be_learned_are_refused(places, splits, tmp_path):
    examples = [Example("北京大学", tuple(Span(*place, "LOC") for place in places))]
    with pytest.raises(ValueError, match=r"'北京大学'.* (leaves the text|overlaps)"):
        train(examples, splits[1], tmp_path)
    model, tokenizer = build_model(["北京"], ["LOC"])
    with pytest.raises(ValueError, match=r"'北京大学'.* (leaves the text|overlaps)"):
        encode_dataset(examples, tokenizer, model.labels)


def test_types_and_labels_are_not_taken_for_each_other():
    for types in ("PER", ["B-PER", "I-PER"]):
        with pytest.raises(ValueError, match="a list of entity types"):
            build_model(["北京"], types)
    with pytest.raises(ValueError, match=r"model\.labels"):
        encode_dataset([Example("北京")], build_model(["北京"], ["LOC"])[1], ["LOC"])


@given(st.lists(st.integers(1, 99)), st.integers(1, 9))
def test_an_epoch_has_every_sentence_once(lengths, batch_size):
    assert sorted(SimilarLengthSampler(lengths, batch_size, seed=0)) == list(range(len(lengths)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_training_on_cuda(splits, tmp_path):
    assert train(*splits, tmp_path, recipe=Recipe(epochs=8), device="cuda").f1 > 0.9


def test_a_gpu_trains_only_a_transformer_in_bfloat16(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "checked_device", torch.device)
    monkeypatch.setattr(trainer, "has_bfloat16", lambda _: True)
    monkeypatch.setattr(trainer, "TrainingArguments", lambda _, **given: Mock(**given, world_size=1, n_gpu=1))
    cases = [("cpu", True), ("cuda", True), ("cuda", False)]
    chosen = [training_arguments(SHORT, tmp_path, 0, device, has_lstm=lstm).bf16 for device, lstm in cases]
    assert chosen == [True, False, True]


def test_characters_that_the_start_lacks_are_learned(tmp_path):
    marked = {"铱": True, "砜": True, "肟": False, "翀": False}
    examples = [Example(f"他买了{c}。", (Span(3, 4, "X"),) * is_marked) for c, is_marked in marked.items()] * 8
    assert train(examples, examples, tmp_path, recipe=Recipe(epochs=30)).f1 == 1
    assert list(map(len, Tagger.from_pretrained(tmp_path, engine="torch")(["他买了铱。", "他买了肟。"]))) == [1, 0]


def test_characters_that_share_a_vector_are_moved_apart_if_the_corpus_has_them(tmp_path):
    model, tokenizer = build_model(["甲乙丙丁"], ["X"], lexicon=["甲乙"])
    rows = tokenizer.vocabulary.encode(["甲乙丙丁"])["input_ids"].tolist()
    table = model.wc_lstm.char_embeddings.weight.data
    table[rows[:3]] = table[rows[0]].clone()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    built, _ = resolve_start(tmp_path, Recipe()).build(Counter("甲甲乙乙丙丁丁"), ["X"])
    after = built.wc_lstm.char_embeddings.weight.detach()[rows]
    assert (after != table[rows]).any(1).tolist() == [True, True, False, False]
    assert len(after.unique(dim=0)) == 4


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Progress, "on_train_begin", lambda *_, **__: pytest.fail("training began"))


@pytest.mark.parametrize("name", ["README.md", "config.json", "lexicon.txt", "dictionary.tsv", f"{WORK_FOLDER}/notes"])
def test_a_users_file_is_never_overwritten(name, splits, tmp_path, no_training):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=name.split("/")[0]):
        train(*splits, tmp_path, overwrite=True)
    assert (tmp_path / name).read_text() == "mine"


def test_overwriting_replaces_the_old_model_and_nothing_else(splits, tmp_path):
    Tagger.from_pretrained(dictionary={"阿莫西林": "DRUG"}, engine="torch").save_pretrained(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    for own_input in ({"start": tmp_path}, {"lexicon": tmp_path / "lexicon.txt"}):
        with pytest.raises(FileExistsError, match="is an input"):
            train(*splits, tmp_path, overwrite=True, **own_input)
    train(*splits, tmp_path, recipe=Recipe(epochs=1), overwrite=True)
    assert not Tagger.from_pretrained(tmp_path, engine="torch").dictionary
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_datasets_and_paths_compose(toy_data, tmp_path):
    files = toy_data / "train.bio", toy_data / "dev.bio"
    scores = train(*map(load_corpus, files), str(tmp_path), recipe=SHORT)
    tagger = Tagger.from_pretrained(tmp_path, engine="torch")
    assert scores.f1 > 0.5
    assert evaluate_tagger(tagger, load_corpus(files[1])).scores == scores
    by_path = evaluate_tagger(tagger, str(files[1]), seen=files[1], types="PER").scores
    assert (by_path.types, by_path.unseen.gold) == ({"PER": scores.types["PER"]}, 0)


def test_training_from_a_file_needs_neither_datasets_nor_evaluate_and_logs_a_line_an_epoch(toy_data, tmp_path):
    program = "import sys; sys.modules.update(datasets=None, evaluate=None); from wc_lstm_hf.cli import main; main()"
    arguments = ["train", "--train", toy_data / "dev.bio", "--epochs", "2", "--output", tmp_path]
    log = subprocess.run([sys.executable, "-c", program, *arguments], check=True, capture_output=True).stderr.decode()
    assert [line.split(",")[0] for line in log.splitlines() if "dev F1" in line] == ["Epoch 1 of 2", "Epoch 2 of 2"]
    assert "%|" not in log


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_diverged_run_stops_in_its_first_epoch(name, splits, tmp_path):
    with pytest.raises(ValueError, match=r"diverged.* at step [1-5]\. .* below 1000"):
        train(*splits, tmp_path, recipe=replace(RECIPES[name], learning_rate=1000))
    assert not (tmp_path / "config.json").exists()


def test_a_run_that_diverged_gives_way_to_one_with_a_lower_rate(splits, tmp_path):
    with pytest.raises(ValueError, match="diverged"):
        train(splits[0][:16], splits[1], tmp_path, recipe=replace(SHORT, learning_rate=1000))
    assert any(tmp_path.rglob("trainer_state.json"))
    train(splits[0][:16], splits[1], tmp_path, recipe=SHORT)
    assert (tmp_path / "config.json").exists()


@pytest.mark.parametrize("setting", [{"learning_rate": float("nan")}, {"epochs": 0}, {"optimizer": "SGD"}])
def test_a_recipe_checks_its_values(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Recipe(**setting)


def test_a_full_disk_stops_the_run_before_it_starts(splits, tmp_path, monkeypatch, no_training):
    usage = shutil.disk_usage(tmp_path)._replace(free=2_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match=r"too full.* 2 MB are free"):
        train(*splits, tmp_path)


@pytest.mark.parametrize("limit", [1000, 500_000, 4_000_000], ids=["code", "weights", "optimiser"])
def test_a_failed_write_stops_the_run_with_its_cause(limit, splits, tmp_path):
    config = {"strategy": "none", "hidden_size": 256}  # under 4 MB of weights, and twice that for AdamW
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with pytest.raises(OSError, match="Could not write a checkpoint"):
            train(splits[1], splits[1], tmp_path, recipe=Recipe(epochs=1, config=config))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_pieces_come_back_from_disk_as_they_went_in(splits, monkeypatch):
    monkeypatch.setattr(encoding, "PIECES_IN_MEMORY", 100)
    examples = [*splits[1], Example('\ud800"\n😀', (Span(3, 4, "X"),), ((0, 2),), ("PER",))]
    pieces = Pieces(iter(examples))
    assert (list(pieces), pieces.types) == (examples, ["LOC", "ORG", "PER", "X"])
    assert list(pieces.lengths) == [len(example.text) for example in examples]


def test_a_run_that_could_not_be_saved_is_saved_when_repeated(splits, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        ranks = iter([3, 2, 1])  # the best epoch is not the last
        patch.setattr(trainer.RecipeTrainer, "evaluate", lambda *_, **__: {"eval_rank": next(ranks)})
        patch.setattr("wc_lstm_hf.training.train.write_model_card", fail)
        train(*splits, tmp_path, recipe=SHORT)
    assert [entry.name for entry in tmp_path.iterdir()] == [WORK_FOLDER]
    monkeypatch.setattr(Progress, "on_step_end", fail)
    assert train(*splits, tmp_path, recipe=SHORT).f1 > 0.5
