import json
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from wc_lstm_hf import Tagger, build_model
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.schemes import Span, tags_to_spans
from wc_lstm_hf.training import run_folder
from wc_lstm_hf.training.encoding import collate, encode_examples
from wc_lstm_hf.training.pieces import cut_example
from wc_lstm_hf.training.recipes import RECIPES, Recipe
from wc_lstm_hf.training.sampling import SimilarLengthSampler
from wc_lstm_hf.training.seen_words import training_seen_words
from wc_lstm_hf.training.train import score, train
from wc_lstm_hf.training.trainer import Progress, training_arguments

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
    recipe = replace(SHORT, config={"freeze_word_embeddings": False})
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
    train(*splits, tmp_path / "cut", recipe=recipe)
    assert epochs == [0, 1, 2, 2]
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("whole", "cut")))
    assert not (tmp_path / "cut" / run_folder.WORK_FOLDER).exists()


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
    assert after.of_types(["PER", "LOC", "ORG"]).f1 > before.f1 - 0.05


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
    with pytest.raises(ValueError, match="hidden_size=7"):
        train(*splits, tmp_path, start="ner", recipe=Recipe(config={"hidden_size": 7}))
    with pytest.raises(ValueError, match="not available"):
        train(*splits, tmp_path, device="cuda:99")
    (tmp_path / "README.md").write_text("mine")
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
        with training_seen_words(model, dataset):
            assert len(model.wc_lstm.words.embeddings.weight) == (4 if restricted else 6)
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


@given(st.lists(st.integers(1, 99)), st.integers(1, 9))
def test_an_epoch_has_every_sentence_once(lengths, batch_size):
    assert sorted(SimilarLengthSampler(lengths, batch_size, seed=0)) == list(range(len(lengths)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_training_on_cuda(splits, tmp_path):
    assert train(*splits, tmp_path, recipe=Recipe(epochs=8), device="cuda").f1 > 0.9


def test_characters_that_the_start_lacks_are_learned(tmp_path):
    marked = {"铱": True, "砜": True, "肟": False, "翀": False}
    examples = [Example(f"他买了{c}。", (Span(3, 4, "X"),) * is_marked) for c, is_marked in marked.items()] * 8
    assert train(examples, examples, tmp_path, recipe=Recipe(epochs=30)).f1 == 1
    assert list(map(len, Tagger.from_pretrained(tmp_path, engine="torch")(["他买了铱。", "他买了肟。"]))) == [1, 0]


def test_overwriting_drops_the_old_dictionary(splits, tmp_path):
    (tmp_path / "dictionary.tsv").write_text("阿莫西林\tDRUG\n", encoding="utf-8")
    train(*splits, tmp_path, recipe=Recipe(epochs=1), overwrite=True)
    assert not Tagger.from_pretrained(tmp_path, engine="torch").dictionary
