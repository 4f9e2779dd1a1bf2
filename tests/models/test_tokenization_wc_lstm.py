import pickle

import datasets
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import DataCollatorForTokenClassification, DataCollatorWithPadding

from wc_lstm_hf import WCLSTMTokenizer
from wc_lstm_hf.models.checkpoint_format import UNKNOWN_ROW
from wc_lstm_hf.models.folding import Folding, look_alikes
from wc_lstm_hf.models.vocabulary import Vocabulary

WORDS = ["南京", "南京市", "市长", "长江", "长江大桥", "大桥", "江大桥", "Ａ1股"]
TEXT = "南京市长江大桥"
TOKENIZER = WCLSTMTokenizer.from_corpus([TEXT, "a1股"], WORDS)


def words_at(tokenizer, rows):
    names = {row: word for word, row in tokenizer.vocabulary.lexicon.pairs().items()}
    return [[names[row] for row in slots if row] for slots in rows]


@given(st.lists(st.text("甲乙", min_size=1, max_size=6)), st.lists(st.text("甲乙丙", max_size=12)), st.integers(2, 4))
def test_matches_are_ordered_and_the_shortest_and_longest_survive(words, texts, slots):
    tokenizer = WCLSTMTokenizer.from_corpus(["甲"], words, slots)
    batch = tokenizer(texts)

    def kept(candidates):
        found = sorted((word for word in candidates if word in words), key=len)
        return found if len(found) <= slots else [*found[: slots - 1], found[-1]]

    for text, forward, backward in zip(texts, batch["forward_word_ids"], batch["backward_word_ids"], strict=True):
        n = len(text)
        assert words_at(tokenizer, forward) == [kept(text[b : i + 1] for b in range(i)) for i in range(n)]
        assert words_at(tokenizer, backward) == [kept(text[i : e + 1] for e in range(i + 1, n)) for i in range(n)]


@given(st.text(st.characters() | st.sampled_from("İ…７A \u3000\n\ud800"), max_size=20))
def test_one_token_a_code_point(text):
    encoded = TOKENIZER(text + "[PAD]", return_offsets_mapping=True)
    assert encoded["offset_mapping"] == [(i, i + 1) for i in range(len(text) + 5)]
    assert len(encoded["forward_word_ids"]) == len(text) + 5
    assert TOKENIZER.pad_token_id not in encoded["input_ids"]


def test_folding_finds_the_word_and_keeps_the_spelling():
    wide, narrow = TOKENIZER("Ａ７股"), TOKENIZER("a2股")
    assert wide["forward_word_ids"] == narrow["forward_word_ids"]
    assert words_at(TOKENIZER, wide["forward_word_ids"])[-1] == ["a0股"]
    assert TOKENIZER.decode(wide["input_ids"]) == "Ａ７股"


@pytest.mark.parametrize("text", ["南 京 市", "\ufeff南\u3000京\xa0市", "南\u200b\xad京市\u2060"])
def test_words_match_across_gaps_which_are_marked(text):
    batch = TOKENIZER(["南京市", text, "南京 市长"])
    for name in ("forward_word_ids", "backward_word_ids"):
        plain, with_gaps, with_a_space = batch[name]
        rows = dict(zip("南京市", plain, strict=True))
        assert with_gaps == [rows.get(character, [-1] * 4) for character in text]
        assert with_a_space[2] == [0] * 4


def test_split_words_match_across_their_boundaries():
    split = TOKENIZER(["南京", "市长", "江", "大桥"], is_split_into_words=True)
    assert split.pop("inside_word") == [0, 1, 0, 1, 0, 0, 1]
    assert split == TOKENIZER(TEXT)
    assert split.word_ids() == [0, 0, 1, 1, 2, 3, 3]


@pytest.mark.parametrize("text", [TEXT, ["南京", "市长", "江", "大桥"]])
def test_overflowing_windows_keep_their_words(text):
    options = {"truncation": True, "max_length": 4, "stride": 2, "padding": "max_length"}
    windows = TOKENIZER(text, is_split_into_words=text != TEXT, return_overflowing_tokens=True, **options)
    whole = [*TOKENIZER(TEXT)["backward_word_ids"], [0] * 4]
    assert windows["backward_word_ids"] == [whole[0:4], whole[2:6], whole[4:8]]


@pytest.mark.parametrize("collator", [DataCollatorWithPadding, DataCollatorForTokenClassification])
def test_stock_collators_pad_the_words(collator):
    batch = collator(TOKENIZER, pad_to_multiple_of=4)([TOKENIZER(TEXT), TOKENIZER("长江"), TOKENIZER("")])
    direct = TOKENIZER([TEXT, "长江", ""], padding="max_length", max_length=8, return_tensors="pt")
    assert batch["forward_word_ids"].shape == (3, 8, 4)
    assert all(batch[name].equal(direct[name]) for name in direct)


@given(
    st.lists(st.lists(st.sampled_from(["南京", "市", "长江大桥", ""]), max_size=4), min_size=1, max_size=3),
    st.sampled_from(["left", "right"]),
    st.sampled_from([None, "np", "pt"]),
)
def test_padding_later_equals_padding_at_once(batch, side, tensors):
    options = {"padding": True, "padding_side": side, "return_tensors": tensors}
    direct = TOKENIZER(batch, is_split_into_words=True, **options)
    columns = TOKENIZER(batch, is_split_into_words=True)
    rows = [{name: columns[name][index] for name in columns} for index in range(len(batch))]
    for padded in (TOKENIZER.pad(columns, **options), TOKENIZER.pad(rows, **options)):
        assert padded.keys() == direct.keys()
        assert all(type(padded[name]) is type(direct[name]) for name in direct)
        assert all(np.array_equal(padded[name], direct[name]) for name in direct)


def test_one_encoding_is_padded_on_the_left():
    padded = TOKENIZER.pad(TOKENIZER("长江"), "max_length", 3, padding_side="left")
    assert padded["forward_word_ids"] == [[0] * 4, *TOKENIZER("长江")["forward_word_ids"]]


def test_truncation_on_the_left_keeps_the_last_words():
    tokenizer = WCLSTMTokenizer(TOKENIZER.vocabulary, truncation_side="left")
    cut = tokenizer(["南京", "市长江", "大桥"], is_split_into_words=True, truncation=True, max_length=4)
    assert cut["forward_word_ids"] == TOKENIZER(TEXT)["forward_word_ids"][-4:]
    assert cut["inside_word"] == [1, 1, 0, 1]


def test_texts_and_words_share_a_batch():
    batch = TOKENIZER.pad([TOKENIZER("长江"), TOKENIZER(["南京", "市"], is_split_into_words=True)])
    assert batch["inside_word"] == [[0, 0, 0], [0, 1, 0]]


def test_every_look_alike_gets_the_id_of_its_character():
    sources, targets = "".join(look_alikes()), "".join(look_alikes().values())
    tokenizer = WCLSTMTokenizer(Vocabulary(" " + "".join(set(targets)), Folding(), TOKENIZER.vocabulary.lexicon, 2, ""))
    assert tokenizer.encode(sources) == tokenizer.encode(targets)


def test_encode_and_tokenize_agree_with_a_call():
    assert TOKENIZER.encode("南\ud800") == TOKENIZER("南\ud800")["input_ids"]
    assert TOKENIZER.tokenize("南\ud800") == ["南", "[UNK]"]


def test_map_in_two_processes_and_save_to_disk(tmp_path):
    texts, tokenizer = [TEXT, "长江", "大桥", "市长"], TOKENIZER
    dataset = datasets.Dataset.from_dict({"text": texts})
    dataset.map(tokenizer, input_columns="text", batched=True, num_proc=2).save_to_disk(tmp_path)
    assert list(datasets.load_from_disk(tmp_path)["forward_word_ids"]) == tokenizer(texts)["forward_word_ids"]


def test_a_700_000_word_lexicon_saves_and_loads(tmp_path):
    words = [chr(0xAC00 + number // 1000) + chr(0xB000 + number % 1000) for number in range(700_000)]
    WCLSTMTokenizer.from_corpus([TEXT], words).save_pretrained(tmp_path)
    assert WCLSTMTokenizer.from_pretrained(tmp_path)(words[-1])["forward_word_ids"][1] == [700_001, 0, 0, 0]


def test_added_words_need_no_new_rows_and_are_saved(tmp_path):
    tokenizer = pickle.loads(pickle.dumps(TOKENIZER))
    tokenizer.add_words(["桥南", "南京"])
    tokenizer.save_pretrained(tmp_path)
    loaded = WCLSTMTokenizer.from_pretrained(tmp_path)
    assert loaded.config_fields() == TOKENIZER.config_fields()
    assert [slots[0] for slots in loaded("桥南京")["forward_word_ids"]] == [0, UNKNOWN_ROW, 2]


def test_what_the_model_cannot_take_is_refused():
    with pytest.raises(ValueError, match="not pairs"):
        TOKENIZER("南京", "长江")
    with pytest.raises(ValueError, match="is_split_into_words"):
        TOKENIZER([["南京", "长江"]])
    with pytest.raises(ValueError, match="add_words"):
        TOKENIZER.add_tokens(["南京"])
    with pytest.raises(ValueError, match="256 characters"):
        TOKENIZER.add_words(["桥" * 257])
