"""Other things to start training from, to show what each is worth. Each function gives arguments of `train`."""

from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from scripts.held_out import usable
from scripts.raw_text import passages, sources
from wc_lstm_hf import WCLSTMModel, WCLSTMTokenizer, pretrained_path
from wc_lstm_hf.corpora.vectors import Vectors
from wc_lstm_hf.models.folding import default_folding
from wc_lstm_hf.training.run_folder import fingerprint
from wc_lstm_hf.training.start import PAPER_VECTOR_SIZE, bundled_vectors

SKIP_GRAM = {"vector_size": PAPER_VECTOR_SIZE, "sg": 1, "min_count": 3, "epochs": 3, "sample": 1e-4}


def version():
    """Changes when the bundled start does, so that figures from an older one are not reused."""
    return fingerprint(file.read_bytes() for file in sorted(Path(pretrained_path("start")).iterdir()))


def bundled(data, runs, seed):
    return {}


def random_word_vectors(data, runs, seed):
    words, bound = bundled_vectors()[0].words, (3 / PAPER_VECTOR_SIZE) ** 0.5
    table = np.random.default_rng(seed).uniform(-bound, bound, (len(words), PAPER_VECTOR_SIZE)).astype(np.float32)
    return {"lexicon": Vectors(words, np.arange(len(words)), table)}


def skip_gram_vectors(data, runs, seed):
    """A vector for each word and character of all the raw text. Some of it is unlicensed, so these never ship."""
    import rjieba
    from gensim.models import Word2Vec

    files = {"lexicon": runs / "skip-gram words.txt", "char_vectors": runs / "skip-gram characters.txt"}
    with FileLock(runs / "skip-gram.lock"):
        for file, cut in zip(files.values(), (rjieba.cut, list), strict=True):
            if not file.exists():
                with (part := file.with_suffix(".part")).open("w", encoding="utf-8") as lines:
                    for source in sources(data, "open") + sources(data, "unlicensed"):
                        texts = default_folding().fold_all(usable(data, passages(data, source)))
                        lines.writelines(" ".join(cut(text)) + "\n" for text in texts)
                model = Word2Vec(corpus_file=str(part), workers=torch.get_num_threads(), **SKIP_GRAM)
                model.wv.unit_normalize_all()
                model.wv.save_word2vec_format(part)
                part.replace(file)
    return files


def untrained_encoder(data, runs, seed):
    """The start's tables alone."""
    with FileLock(runs / "encoder.lock"):
        if not (folder := runs / f"untrained encoder {seed} {version()}").exists():
            torch.manual_seed(seed)
            model = WCLSTMModel.from_pretrained(pretrained_path("start"))
            for layer in (model.projection, model.forward_lstm, model.backward_lstm):
                layer.reset_parameters()
            model.save_pretrained(part := runs / "untrained encoder.part")
            WCLSTMTokenizer.from_pretrained(pretrained_path("start")).save_pretrained(part)
            part.replace(folder)
    return {"start": folder}
