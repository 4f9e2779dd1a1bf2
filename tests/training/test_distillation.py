import logging
import random
import shutil
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file, save_file
from transformers import BertConfig, BertForTokenClassification, BertModel, BertTokenizer

from wc_lstm_hf import Tagger, pretrained_path
from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.writers import write_corpus
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training import encoding
from wc_lstm_hf.training.distillation import cache, components, distill
from wc_lstm_hf.training.distillation.reading import Int8Linear, Reader
from wc_lstm_hf.training.distillation.spelling import spelling_for
from wc_lstm_hf.training.distillation.teacher import Teacher
from wc_lstm_hf.training.recipes import RECIPES, Recipe
from wc_lstm_hf.training.soft_labels import SoftLabels, unlabelled

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
# Metals, dealt alternately into two groups: only the encoder's vectors tell which is which.
MARKED, PLAIN = "铱铼钽铌镧铈", "锇钌铪钼镨钕"
FRAMES = [f"{who}{does}{{}}。" for who, does in product(["他", "我们", "工厂", "大家"], ["买了", "不要", "找", "想用"])]


def save_tiny_bert(folder, model_class, vectors, **settings):
    """`vectors` maps each token to the one dimension in which its embedding is 1."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32, "max_position_embeddings": 24}
    vectors = dict.fromkeys(SPECIAL, 0) | vectors
    model = model_class(BertConfig(vocab_size=len(vectors), **sizes, **settings))
    model.get_input_embeddings().weight.data = torch.eye(32)[list(vectors.values())]
    if model_class is BertForTokenClassification:
        model.classifier.weight.data = torch.eye(32)[: model.num_labels]
    BertTokenizer({token: index for index, token in enumerate(vectors)}).save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    """Without layers, so that a label depends on the token alone."""
    labels, vectors = ["O", "B-LOC", "I-LOC", "B-ORG"], {"在": 0, "北": 1, "京": 2, "open": 3, "##ai": 0}
    settings = {"num_hidden_layers": 0, "id2label": dict(enumerate(labels))}
    return save_tiny_bert(tmp_path_factory.mktemp("classifier"), BertForTokenClassification, vectors, **settings)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    vectors = dict.fromkeys(MARKED, 1) | dict.fromkeys(PLAIN, 2)
    return save_tiny_bert(tmp_path_factory.mktemp("encoder"), BertModel, vectors, num_hidden_layers=3)


def metals(frames, characters):
    return [
        Example(frame.format(c), (Span(frame.index("{"), frame.index("{") + 1, "X"),) * (c in MARKED))
        for frame, c in product(frames, characters)
    ]


def several(characters):
    text = "".join(f"买{character}，" for character in characters)
    return text, tuple(Span(index, index + 1, "X") for index, character in enumerate(text) if character in MARKED)


def with_types(*types):
    return [Example("甲", (Span(0, 1, name),)) for name in types]


TRAIN, DEV = metals(FRAMES, MARKED[0] + PLAIN[0]), metals(FRAMES[:1], MARKED[1:] + PLAIN[1:])


@pytest.mark.parametrize("device", DEVICES)
def test_the_student_learns_what_only_the_teacher_knows(encoder, tmp_path, monkeypatch, device):
    """The labelled data shows two of the metals, and the dev set the other ten."""
    monkeypatch.setattr(components, "SAMPLE_CHARACTERS", 800)
    write_corpus(TRAIN, tmp_path / "train.jsonl", "jsonl")
    write_corpus(DEV, tmp_path / "dev.jsonl", "jsonl")
    raw = [example.text for example in metals(FRAMES, MARKED + PLAIN)]
    (tmp_path / "raw.txt").write_text("\n".join(raw), encoding="utf-8")
    arguments = ["distill", "--train", tmp_path / "train.jsonl", "--dev", tmp_path / "dev.jsonl", "--teacher", encoder]
    arguments += ["--unlabelled", tmp_path / "raw.txt", "--output", tmp_path / "student", "--device", device]
    arguments = list(map(str, [*arguments, "--epochs", 12, "--batch-size", 8]))
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)

    assert {line.split()[0]: line.split()[3] for line in result.stdout.splitlines()[1:]} == {
        "teacher": "100.00",
        "student": "100.00",
    }
    found = Tagger.from_pretrained(tmp_path / "student").spans(example.text for example in DEV)
    assert [tuple(spans) for spans in found] == [example.spans for example in DEV]
    assert "| wc_lstm_hf start |" in (tmp_path / "student" / "README.md").read_text(encoding="utf-8")

    read, texts_read = Reader.read, set()
    monkeypatch.setattr(Reader, "read", lambda self, texts, pick: texts_read.update(texts) or read(self, texts, pick))
    again = CliRunner().invoke(main, [*arguments, "--overwrite", "--seed", "1", "--epochs", "1", "--freeze-words"])
    tables = (Path(folder, "model.safetensors") for folder in (tmp_path / "student", pretrained_path("start")))
    assert torch.equal(*(next(v for v in load_file(file).values() if v.dtype == torch.int8) for file in tables))
    assert again.stdout.split()[9:13] == ["teacher", "100.00", "100.00", "100.00"]
    assert texts_read == {example.text for example in DEV}  # a second student costs the teacher only its timing

    more = [Example("没有。"), metals(FRAMES[1:], PLAIN[-1])[0]]  # one of them is from the raw text
    write_corpus([*TRAIN, *more], tmp_path / "train.jsonl", "jsonl", overwrite=True)
    assert CliRunner().invoke(main, [*arguments, "--overwrite", "--epochs", "1"]).exit_code == 0
    assert texts_read == {example.text for example in [*TRAIN, *DEV, *more]}  # a new head, on the old states


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("fine_tune", "layer", "layers"), [(False, None, 2), (False, 1, 1), (True, None, 3)])
def test_an_encoder_learns_the_types(encoder, fine_tune, layer, layers, tmp_path, device):
    recipe = Recipe(8, 8, 0.005, encoder_share=1.0, adversarial=0.001)
    teacher = Teacher(encoder, layer=layer, fine_tune=fine_tune, recipe=recipe, partner=False)
    examples = TRAIN + [Example(*several(random.Random(seed).choices(MARKED[0] + PLAIN[0], k=4))) for seed in range(32)]
    tagger = teacher.prepare(examples, DEV, tmp_path, device)
    assert len(tagger.reader.model.base_model.encoder.layer) == layers
    text, spans = several(MARKED + PLAIN + MARKED)  # more tokens than the encoder has positions
    assert tagger([text, "", " "]) == [list(spans), [], []]
    assert distill.teacher_scores(teacher.prepare(examples, DEV, tmp_path, device), DEV).f1 == 1  # from the cache


@pytest.mark.parametrize("fine_tune", [False, True])
def test_an_encoder_reads_the_capitals_that_its_vocabulary_lacks(fine_tune, tmp_path):
    folder = save_tiny_bert(tmp_path / "encoder", BertModel, {"q": 1, "z": 2}, num_hidden_layers=1)
    BertTokenizer.from_pretrained(folder, do_lower_case=False).save_pretrained(folder)
    examples = [Example(f"买{letter}。", (Span(1, 2, "X"),) * (letter == "Q")) for letter in "QZ"] * 16
    teacher = Teacher(folder, fine_tune=fine_tune, recipe=Recipe(8, 8, 0.005, encoder_share=1.0), partner=False)
    tagger = teacher.prepare(examples, examples[:2], tmp_path)
    assert tagger(["买Q。", "买Ｑ。", "买Z。"]) == [[Span(1, 2, "X")], [Span(1, 2, "X")], []]


def test_only_what_a_vocabulary_lacks_is_respelled():
    vocabulary = {token: index for index, token in enumerate([*SPECIAL, "a", "b", "B", "「", "湾", "灣", "东"])}
    assert spelling_for(BertTokenizer(vocabulary, do_lower_case=False))("ABC“”灣東") == "aBC「”灣东"


def test_the_axes_of_a_small_trial_are_not_kept_for_real_data(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(components, "SAMPLE_CHARACTERS", 100)
    reader = Reader(BertModel.from_pretrained(encoder), BertTokenizer.from_pretrained(encoder), "cpu")
    samples = (TRAIN[:2], []), (TRAIN[:2], DEV * 3), (TRAIN, [])
    trial, real, later = (components.Components(reader, *each, cache.Cache(tmp_path)).axes for each in samples)
    assert not torch.equal(trial, real) and torch.equal(real, later)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("raw.txt", "\ufeff李雷\r\n韩梅\r\n".encode(), []),
        ("raw.txt", "李雷\n韩梅".encode("gb18030"), ["--unlabelled-encoding", "gb18030"]),
        ("raw.jsonl", rb'{"id": 1, "text": "\u674e\u96f7"}' + '\n{"text": "韩梅"}'.encode(), []),
        ("raw.csv", "id,subject,body\n1,李雷,韩梅".encode(), ["--field", "subject", "--field", "body"]),
    ],
)
def test_raw_text_is_lines_or_records(name, content, options, tmp_path, monkeypatch):
    write_corpus(TRAIN, tmp_path / "train.jsonl", "jsonl")
    (tmp_path / name).write_bytes(content)
    read = []
    monkeypatch.setattr(distill, "distill", lambda texts, **_: read.extend(texts) or {})
    arguments = ["--train", tmp_path / "train.jsonl", "--unlabelled", tmp_path / name, "--output", tmp_path / "student"]
    CliRunner().invoke(main, ["distill", "--teacher", "any", *map(str, arguments), *options])
    assert read == ["李雷", "韩梅"]


def test_a_partner_supplies_what_the_encoder_cannot_see(encoder, tmp_path):
    """To the encoder, all of these characters are one unknown token."""
    examples = metals(FRAMES, "铁铜") + [
        Example(frame.format("金"), (Span(frame.index("{"), frame.index("{") + 1, "X"),)) for frame in FRAMES
    ]
    alone, joined = (Teacher(encoder, partner=each).prepare(examples, examples, tmp_path) for each in (False, True))
    assert distill.teacher_scores(alone, examples).f1 <= 0.5
    assert joined.share > 0 and distill.teacher_scores(joined, examples).f1 == 1
    with pytest.raises(ValueError, match="does not have the types X"):
        Teacher(encoder, partner=Path(pretrained_path())).prepare(examples, examples, tmp_path)


@pytest.mark.parametrize(("start", "is_soft", "types"), [("pp", True, ["PP"]), ("ner", False, ["PP", "PER"])])
def test_labels_are_soft_unless_the_start_brings_other_types(encoder, start, is_soft, types, tmp_path, monkeypatch):
    """The chunker has B-I-E-O states, which the teacher takes from a partner that started from it."""
    monkeypatch.setitem(RECIPES, "default", Recipe(epochs=1))
    asked, emissions = [], SoftLabels.emissions
    monkeypatch.setattr(SoftLabels, "emissions", lambda self, example: asked.append(1) or emissions(self, example))
    examples = [Example(f"他在{place}里读书", (Span(1, 4, "PP"),)) for place in "家城村"]
    teacher, recipe = Teacher(encoder, recipe=Recipe(epochs=1)), Recipe(epochs=1)
    distill.distill(examples[1:], examples[:1], ["她在山里"], teacher, tmp_path / "student", start=start, recipe=recipe)
    assert bool(asked) == is_soft and set(types) <= set(Tagger.from_pretrained(tmp_path / "student").types)


def test_the_types_that_a_student_keeps_from_its_start_do_not_count_against_it():
    dev, found = [Example("甲乙丙", (Span(0, 1, "X"),))], [Span(0, 1, "X"), Span(1, 2, "KEPT"), Span(2, 3, "X")]
    scores = distill._scores(dev, [found])
    assert (scores.gold, scores.predicted, scores.correct) == (1, 2, 1)


def test_int8_layers_stay_close():
    torch.manual_seed(0)
    layer, values = torch.nn.Linear(64, 8), torch.randn(3, 5, 64).transpose(0, 1)
    torch.testing.assert_close(Int8Linear(layer)(values), layer(values), atol=0.03, rtol=0)


def test_subwords_spaces_and_windows_map_back_to_characters(classifier, tmp_path):
    unit = "😀 OpenAI在北京"
    expected = [
        Span(len(unit) * n + s, len(unit) * n + e, kind)
        for n in range(200)
        for s, e, kind in [(2, 8, "ORG"), (9, 11, "LOC")]
    ]
    tagger = Teacher(classifier).prepare(with_types("LOC", "ORG"), [], tmp_path)
    assert tagger([unit * 200, " ", "北京"]) == [expected, [], [Span(0, 2, "LOC")]]


def test_types_that_differ_need_a_map_and_those_that_the_teacher_lacks_stay_unlabelled(classifier, tmp_path):
    with pytest.raises(ValueError, match="--teacher-label-map"):
        Teacher(classifier).prepare(with_types("LOC", "NT"), [], tmp_path)
    types = ["LOC", "NR", "NT"]
    tagger = Teacher(classifier, label_map={"ORG": "NT"}).prepare(with_types(*types), [], tmp_path)
    assert list(distill.labelled([Example("open在北京"), Example("在")], tagger, types)) == [
        Example("open在北京", (Span(0, 4, "NT"), Span(5, 7, "LOC")), (), ("NR",)),
        Example("在", (), (), ("NR",)),
    ]


def test_an_interrupted_pass_resumes_and_says_how_long_it_takes(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(cache, "SHARD_CHARACTERS", 1)
    caplog.set_level(logging.INFO, "wc_lstm_hf")
    texts, asked = [chr(0x4E00 + number) for number in range(101)], []

    def compute(texts):
        asked.extend(texts)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return np.array(list(map(ord, texts)))

    def run():
        return [chr(values[0]) for _, values in cache.Cache(tmp_path).shards("x", list(map(Example, texts)), compute)]

    with pytest.raises(KeyboardInterrupt):
        run()
    caplog.clear()
    assert run() == texts and asked == [*texts[:2], *texts[1:]]
    assert len(caplog.messages) == 10 and "1 of 100 characters. Time left: " in caplog.messages[0]
    next(tmp_path.glob("*.npy")).write_bytes(b"")
    with pytest.raises(OSError, match="Delete it"):
        run()


def test_raw_text_loses_only_blanks_repeats_and_labelled_texts():
    sentence = "甲" * 200 + "。"
    texts = ["乙", " ", "乙", "丙 ", sentence + "丁" * 200, "戊"]
    kept = filter(distill.absent_from([Example("丙"), Example(sentence)]), distill.distinct_pieces(iter(texts)))
    assert [piece.text for piece in kept] == ["乙", "丁" * 200, "戊"]


def test_memory_does_not_follow_the_amount_of_raw_text(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "PIECES_IN_MEMORY", 1000)
    monkeypatch.setattr(distill, "REMEMBERED_TEXTS", 1000)
    monkeypatch.setattr(cache, "SHARD_CHARACTERS", 5000)

    def emissions(texts):
        return np.repeat([[int(text.strip("字")), 0] for text in texts], 250, 0).astype(np.float16)

    tracemalloc.start()
    raw = encoding.Pieces(distill.distinct_pieces(f"{number:字>250}" for number in range(2000)))
    soft_labels = SoftLabels(np.zeros((3, 3)), cache.Cache(tmp_path).shards("emissions", raw, emissions))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(raw.lengths) == 500_000 and peak < 1_000_000  # what the strings alone would take
    for number in (0, 19, 20, 1999):
        assert soft_labels.emissions(unlabelled(raw[number].text)).tolist() == [[number, 0]] * 250
        assert np.isnan(soft_labels.emissions(raw[number])).all()  # labelled, as having no entity


def test_what_cannot_work_is_refused_before_the_teacher_runs(classifier, encoder, tmp_path):
    def run(teacher, output=tmp_path / "student", texts=("字",), **options):
        distill.distill(TRAIN, DEV, texts, teacher, output, **options)

    with pytest.raises(ValueError, match="3 layers"):
        run(Teacher(encoder, layer=4))
    with pytest.raises(ValueError, match="no unlabelled text"):
        run(Teacher(encoder), texts=[DEV[0].text])
    with pytest.raises(ValueError, match="outside the model's folder"):
        run(Teacher(encoder), cache=tmp_path / "student" / "cache")
    BertForTokenClassification.from_pretrained(classifier).save_pretrained(tmp_path / "bare")
    with pytest.raises(FileExistsError, match="is an input"):
        run(Teacher(str(tmp_path / "bare")), tmp_path / "bare", overwrite=True)
    with pytest.raises(OSError, match="tokenizer"):
        run(Teacher(str(tmp_path / "bare")))
    (other := tmp_path / "student" / "unfinished-run" / "checkpoint-1").mkdir(parents=True)
    (other / "trainer_state.json").touch()
    (other.parent / "fingerprint.txt").touch()
    with pytest.raises(FileExistsError, match="unfinished run"):
        run(Teacher("no such teacher"))


@pytest.mark.parametrize(("kind", "fine_tune"), [("classifier", False), ("encoder", False), ("encoder", True)])
def test_a_teacher_never_runs_with_random_weights(kind, fine_tune, request, tmp_path):
    folder = shutil.copytree(request.getfixturevalue(kind), tmp_path / "teacher")
    file, teacher = folder / "model.safetensors", Teacher(str(folder), fine_tune=fine_tune)
    save_file({name: values for name, values in load_file(file).items() if "word_embeddings" not in name}, file)
    with pytest.raises(OSError, match=r"lacks 1 of its weights.*word_embeddings"):
        teacher.prepare(with_types("LOC"), [], tmp_path)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(OSError, match="truncated or damaged"):
        teacher.prepare(with_types("LOC"), [], tmp_path)
