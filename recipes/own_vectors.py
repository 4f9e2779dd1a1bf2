"""Give each frequent word a vector of its own. In the bundled start, about 25 words share one."""

from collections import Counter

import numpy as np

from wc_lstm_hf import WCLSTMConfig, WCLSTMModel, WCLSTMTokenizer, pretrained_path
from wc_lstm_hf.models.folding import to_codes
from wc_lstm_hf.models.rows import FIRST_ROW
from wc_lstm_hf.models.vocabulary import Vocabulary, bounds_of

LEAST_COUNT = 3  # rarer words keep the shared rows in training, for the sake of the words that it never sees


def save_with_own_vectors(texts, folder):
    """The bundled start, with the same outputs, and a copy of its row for each word that is frequent in `texts`."""
    old = WCLSTMTokenizer.from_pretrained(pretrained_path("start")).vocabulary
    rows, folded = old.lexicon.pairs(), old.folding("".join(texts))
    matches = old.lexicon.find(to_codes(folded), bounds_of(texts)).tolist()
    counts = Counter(folded[start:end] for start, end, _ in matches)
    frequent = [word for word, count in counts.items() if count >= LEAST_COUNT]
    sources = [*range(old.lexicon.size), *(rows[word] for word in frequent)]
    rows |= {word: row for row, word in enumerate(frequent, old.lexicon.size)}
    new = Vocabulary.build([old.characters], list(rows), np.array(list(rows.values())) - FIRST_ROW, folding=old.folding)
    tokenizer = WCLSTMTokenizer(new)

    weights = WCLSTMModel.from_pretrained(pretrained_path("start")).state_dict()
    encoder = WCLSTMModel(WCLSTMConfig.from_pretrained(pretrained_path("start"), **tokenizer.config_fields()))
    encoder.load_state_dict(weights | {"words.embeddings.weight": weights["words.embeddings.weight"][sources]})
    encoder.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
