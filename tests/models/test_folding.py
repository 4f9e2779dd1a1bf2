import pytest
from transformers import pipeline

from wc_lstm_hf import WCLSTMTokenizer, build_model, pretrained_path
from wc_lstm_hf.models.folding import Folding, default_folding, standard_folding
from wc_lstm_hf.models.vocabulary import Vocabulary

FROM_PDF = "\uf9e1明在\u2ed3沙的湖南\u2f24学读书。"  # a compatibility ideograph and two kinds of radical


def test_each_character_folds_to_one():
    assert default_folding()("ＡbＣ１9\u3000臺灣\u2f9e\u2ed1\U0002f800") == "abc00 台湾车长丽"
    assert default_folding(digits=False)("１9") == "19"
    assert standard_folding()("臺\u2f24") == "臺大"


def test_both_ways_to_a_tokenizer_fold_alike():
    built = build_model(["臺灣"], ["LOC"], hidden_size=4)[1].vocabulary
    assert WCLSTMTokenizer.from_corpus(["臺灣"]).vocabulary.characters == built.characters == " 台湾"


def test_a_radical_that_a_saved_model_learned_keeps_its_row():
    lexicon = Vocabulary.build([""]).lexicon
    rows = Vocabulary(" 大\u2f24长", Folding(), lexicon, 2, "").encode(["大\u2f24长\u2ed3"])["input_ids"]
    assert rows.tolist() == [3, 4, 5, 5]


@pytest.mark.parametrize("interface", ["tagger", "pipeline"])
def test_look_alikes_are_read_as_their_characters(tagger, interface):
    tag = tagger if interface == "tagger" else pipeline("ner", pretrained_path(), aggregation_strategy="simple")
    found = [(entity["start"], entity["end"], entity["entity_group"]) for entity in tag(FROM_PDF)]
    assert found == [(0, 2, "PER"), (3, 5, "LOC"), (6, 10, "ORG")]
    plain = [entity["score"] for entity in tag("李明在长沙的湖南大学读书。")]
    assert [entity["score"] for entity in tag(FROM_PDF)] == plain
