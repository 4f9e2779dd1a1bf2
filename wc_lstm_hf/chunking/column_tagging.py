"""Column data with the chunker's tags added, laid out as `crf_test` lays it out."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np

from ..models.crf_kernels import n_best, posteriors, viterbi
from ..models.pp_columns import Columns, build_columns
from ..tagging.linear_chunker import LinearChunker
from .crfpp import format_columns

BATCH_SENTENCES = 1000


def crf_test(chunker: LinearChunker, sentences: Iterable[Columns], verbosity: int = 0, best: int = 0) -> Iterator[str]:
    """One block for each sentence, or for each of its `best` likeliest readings.

    `verbosity` 1 adds the probability of the reading and of each tag, and 2 that of every other tag too. Columns that
    are too few for the templates are built from the first two.
    """
    sentences = iter(sentences)
    while batch := list(islice(sentences, BATCH_SENTENCES)):
        width = chunker.featurizer.templates.width
        emissions, bounds = chunker.emissions([c if len(c) >= width else build_columns(c[0], c[1]) for c in batch])
        if not (verbosity or best):
            tags = np.array(chunker.state_tags)[viterbi(emissions, bounds, chunker.transitions)].tolist()
            for columns, (start, end) in zip(batch, pairwise(bounds.tolist()), strict=True):
                yield format_columns([*columns, tags[start:end]])
            continue
        log_z, marginals, _, _ = posteriors(emissions, bounds, chunker.transitions)
        for columns, total, (start, end) in zip(batch, log_z, pairwise(bounds), strict=True):
            paths, scores = n_best(emissions[start:end], chunker.transitions, best or 1)
            for rank, (path, probability) in enumerate(zip(paths, np.exp(scores - total), strict=True)):
                heading = f"# {rank} {probability:.6f}\n" if best else f"# {probability:.6f}\n"
                added = _tag_columns(chunker.state_tags, path, marginals[start:end], verbosity)
                yield heading + format_columns([*columns, *added])


def _tag_columns(state_tags: list[str], path: np.ndarray, marginals: np.ndarray, verbosity: int) -> list[list[str]]:
    tags = [state_tags[state] for state in path]
    if not verbosity:
        return [tags]
    # States that the training file spelled alike, such as I and E in a BIO file, share their probability.
    shares = {tag: marginals[:, np.equal(state_tags, tag)].sum(1) for tag in sorted(set(state_tags))}
    chosen = [f"{tag}/{shares[tag][word]:.6f}" for word, tag in enumerate(tags)]
    return [chosen, *([f"{tag}/{share:.6f}" for share in column] for tag, column in shares.items() if verbosity > 1)]
