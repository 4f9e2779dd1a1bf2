import ast
from pathlib import Path
from types import SimpleNamespace

from huggingface_hub import ModelCard
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span, bio_labels
from wc_lstm_hf.training.model_card import Source, write_model_card
from wc_lstm_hf.training.scores import score_spans

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def config(*types, model_type="wc_lstm"):
    return SimpleNamespace(model_type=model_type, id2label=dict(enumerate(bio_labels(types))))


def half_found(label="PER"):
    spans = Span(0, 2, label), Span(3, 5, label)
    return score_spans([Example("王芳见李明", spans)], [spans[:1]], seen=[])


def write(folder, **details):
    defaults = {"name": "mine", "config": config("PER"), "data": [], "settings": {}, "scores": {}}
    return ModelCard.load(write_model_card(folder, **defaults | details))


def test_card_holds_the_run(tmp_path):
    card = write(
        tmp_path,
        data=[Source("News", "training", "CC BY-SA 4.0", "its authors")],
        settings={"learning_rate": 0.015},
        scores={"News dev": half_found(), "微博": half_found("PER.NAM")},
        license="apache-2.0",
        notes="Weak on **nicknames**.",
    )
    results = {(result.dataset_name, result.metric_type): result.metric_value for result in card.data.eval_results}
    assert (len(results), results["News dev", "f1"], results["微博", "recall"]) == (6, 0.6667, 0.5)
    assert (card.data.model_name, card.data.license) == ("mine", "apache-2.0")
    assert card.data.widget[0]["text"] in card.text
    for line in (
        "| PER | 100.00 | 50.00 | 66.67 | 2 |",
        "| **NE** | 100.00 | 50.00 | 66.67 | 2 |",
        "95% interval of F1: 17.27 to 95.04.",
        "Recall on the 2 spans unseen in training: 50.00.",
        "| News | training | CC BY-SA 4.0 | its authors |",
        "| learning_rate | 0.015 |",
        "Weak on **nicknames**.",
    ):
        assert line in card.text.splitlines()


def test_bundled_chunker(tmp_path):
    card = write(tmp_path, config=config("PP", model_type="pp_chunker"), bundled_as="pp")
    assert "prepositional" in card.text and "model = pretrained_path('pp')" in card.text
    assert "## Scores" not in card.text and card.data.eval_results is None


def test_paths_lose_their_folders(tmp_path):
    card = write(
        tmp_path,
        name="/home/secret/model",
        data=[Source(Path("../secret/train.bio"), "training"), Source(r"C:\secret\dev.bio", "choosing the epoch")],
        settings={"vectors": "/home/secret/words.vec", "lists": [Path("/secret/a.txt")], "from": "team/tagger"},
        scores={"/home/secret/test.bio": half_found()},
    )
    assert "secret" not in card.content
    assert all(name in card.text for name in ("train.bio", "dev.bio", "words.vec", "a.txt", "team/tagger", "test.bio"))


@given(st.text("ab中 \n`*_[]()<>|&~#!\\-:'\"{}/;", min_size=1))
@example("x\n---\nlicense: mit\n```\n<script>alert(1)</script> | ![x](y) &amp; {{ 7 * 7 }} __b__")
def test_users_text_stays_text(tmp_path_factory, text):
    text = f"甲乙{text}丙"
    card = write(
        tmp_path_factory.getbasetemp() / "card",
        name=text,
        config=config(text),
        data=[Source(text, text, text, text)],
        settings={text: text},
        scores={text: half_found(text)},
        examples=[text],
    )
    one_line = " ".join(text.split())
    assert (card.data.model_name, card.data.widget, card.data.license) == (one_line, [{"text": text}], None)
    blocks = MARKDOWN.parse(card.text)
    pieces = [piece.content for block in blocks for piece in block.children or () if piece.type == "text"]
    assert pieces.count(one_line) == 9 and f"Types: {one_line}." in pieces
    [usage] = [block.content for block in blocks if block.type == "fence"]
    assert text in [node.value for node in ast.walk(ast.parse(usage)) if isinstance(node, ast.Constant)]
