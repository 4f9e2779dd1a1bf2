import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

spacy = pytest.importorskip("spacy")
from spacy.tokens import Doc, Span  # noqa: E402

from wc_lstm_hf.tagging.spacy_component import _split_tokens  # noqa: E402

TEXT = "王芳在杭州工作。李明 去了北京。"


def pipeline(tagger=None, **config):
    nlp = spacy.blank("zh")
    component = nlp.add_pipe("wc_lstm", config=config)
    if tagger:
        component.tagger = tagger
    return nlp


def named(spans):
    return [(span.text, span.label_) for span in spans]


def as_results(spans):
    return [(span.label_, span.text, span.start_char, span.end_char, span._.wc_lstm_score) for span in spans]


def expected(tagger, text):
    return [tuple(entity.values()) for entity in tagger(text)]


def test_spacy_finds_the_component_without_an_import_and_loads_no_engine():
    code = (
        "import spacy, sys; spacy.blank('zh').add_pipe('wc_lstm'); print({'numba', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_pipe_tags_in_batches(tagger, monkeypatch):
    texts, sizes, spans = [TEXT, "", " ", "今天 \n 下雨", TEXT], [], tagger.spans
    right = [expected(tagger, text) for text in texts]
    monkeypatch.setattr(tagger, "spans", lambda batch, **options: sizes.append(len(batch)) or spans(batch, **options))
    docs = list(pipeline(tagger).pipe(texts, batch_size=3))
    assert sizes == [3, 2]
    assert [as_results(doc.ents) for doc in docs] == [as_results(doc.spans["wc_lstm"]) for doc in docs] == right
    assert named(docs[0].ents) == [("王芳", "PER"), ("杭州", "LOC"), ("李明", "PER"), ("北京", "LOC")]


@pytest.fixture(scope="module")
def nlp(tagger):
    return pipeline(tagger)


@given(st.sets(st.integers(1, len(TEXT) - 1)))
def test_any_tokens_give_the_same_entities(nlp, tagger, cuts):
    words = [TEXT[start:end] for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), len(TEXT)], strict=True)]
    doc = nlp(Doc(nlp.vocab, words, [False] * len(words)))
    assert doc.text == TEXT
    assert as_results(doc.ents) == expected(tagger, TEXT)


@pytest.mark.parametrize(
    "annotation", [{"sent_starts": [1, -1, -1, 1, -1]}, {"heads": [1, 1, 1, 3, 3], "deps": list("aRbRb")}]
)
def test_splitting_keeps_what_other_components_found(nlp, annotation):
    doc = Doc(nlp.vocab, ["王芳在", "杭州工作", "。", "李明去了北京", "。"], [False] * 5, **annotation)
    doc.spans["theirs"] = [Span(doc, 1, 3, "A", kb_id="Q1"), Span(doc, 3, 4, "B")]
    doc.ents = [Span(doc, 4, 5, "STOP")]
    nlp(doc)
    assert [token.text for token in doc] == ["王芳", "在", "杭州", "工作", "。", "李明", "去了", "北京", "。"]
    assert [sentence.text for sentence in doc.sents] == ["王芳在杭州工作。", "李明去了北京。"]
    assert named(doc.spans["theirs"]) == [("杭州工作。", "A"), ("李明去了北京", "B")]
    assert (doc.spans["theirs"][0].kb_id_, doc.ents[-1].label_) == ("Q1", "STOP")
    if "heads" in annotation:
        assert [token.head.i for token in doc] == [2, 0, 2, 2, 2, 5, 5, 5, 5]


@pytest.mark.parametrize(("overwrite", "second"), [(False, ("杭州工作", "JOB")), (True, ("杭州", "LOC"))])
def test_existing_entities(tagger, overwrite, second):
    nlp = pipeline(tagger, overwrite_ents=overwrite)
    patterns = [{"label": "JOB", "pattern": "杭州工作"}, {"label": "STOP", "pattern": "。"}]
    nlp.add_pipe("entity_ruler", first=True).add_patterns(patterns)
    doc = nlp("王芳在杭州工作。")
    assert named(doc.ents) == [("王芳", "PER"), second, ("。", "STOP")]
    assert named(doc.spans["wc_lstm"]) == [("王芳", "PER"), ("杭州", "LOC")]


def test_inner_spans_are_in_the_group_alone():
    doc = pipeline(model="pp", nested=True)("他对在北京工作的人很好。")
    assert [span.text for span in doc.spans["wc_lstm"]] == ["对在北京工作的人", "在北京"]
    assert named(doc.ents) == [("对在北京工作的人", "PP")]


def test_a_saved_pipeline_needs_none_of_its_sources(tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("阿莫西林\tDRUG\n", encoding="utf-8")
    nlp = pipeline(dictionary=str(terms), types=["PER", "DRUG"])
    nlp.get_pipe("wc_lstm").tagger.dictionary.add("布洛芬", "DRUG")
    nlp.to_disk(tmp_path / "gone")
    shutil.rmtree(tmp_path / "gone")
    terms.unlink()
    restored = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for _ in range(2):
        restored.to_disk(tmp_path / "saved")
    doc = spacy.load(tmp_path / "saved")("王芳在杭州买了阿莫西林和布洛芬。")
    assert named(doc.ents) == [("王芳", "PER"), ("阿莫西林", "DRUG"), ("布洛芬", "DRUG")]
    assert {file.suffix for file in (tmp_path / "saved" / "wc_lstm").iterdir()} <= {
        *(".json", ".md", ".safetensors", ".tsv", ".txt")
    }


def test_each_piece_has_its_own_tokens_annotation(nlp):
    words, spaces = ["王芳在", "杭州", "Big", "去北京"], [False, True, True, False]
    tags = {"tags": list("ABCD"), "lemmas": list("wxyz"), "morphs": ["N=1", "N=2", "N=3", "N=4"]}
    doc = Doc(nlp.vocab, words, spaces, ents=["O", "B-A", "I-A", "B-B"], **tags)
    doc.tensor, doc.cats, doc.user_data["note"] = np.arange(1.0, 5)[:, None], {"news": 1.0}, 7
    doc[0].norm_, doc[2].norm_ = "whole", "large"
    _split_tokens(doc, {0, 2, 4, 11})
    assert [(t.text_with_ws, t.tag_, str(t.morph), t.lemma_, t.norm_, t.ent_iob_ + t.ent_type_) for t in doc] == [
        ("王芳", "A", "N=1", "王芳", "王芳", "O"),
        ("在", "A", "N=1", "在", "在", "O"),
        ("杭", "B", "N=2", "杭", "杭", "BA"),
        ("州 ", "B", "N=2", "州", "州", "IA"),
        ("Big ", "C", "N=3", "y", "large", "IA"),
        ("去", "D", "N=4", "去", "去", "BB"),
        ("北京", "D", "N=4", "北京", "北京", "IB"),
    ]
    assert doc.tensor.ravel().tolist() == [0, 0, 0, 0, 3, 0, 0]
    assert (doc.cats, doc.user_data, doc.has_annotation("SENT_START")) == ({"news": 1.0}, {"note": 7}, False)


def test_splitting_keeps_the_context_of_a_text(nlp):
    ((doc, context),) = nlp.pipe([(Doc(nlp.vocab, ["王芳在", "杭州工作"], [False] * 2), 7)], as_tuples=True)
    assert (named(doc.ents), context) == ([("王芳", "PER"), ("杭州", "LOC")], 7)
