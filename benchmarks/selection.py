"""What `tag --pick` gains over random picks on CLUENER. Finished runs are kept in --runs, so the command resumes.

python -m benchmarks.selection

Each seed starts from random sentences, and adds two rounds of picks with their gold labels. A tenth of the training
file is never picked, and part of that chooses the epoch. The scores are on dev.json.
"""

import logging
import random
import statistics
import tempfile
from pathlib import Path

from wc_lstm_hf import Tagger
from wc_lstm_hf.tagging.selection import pick
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.train import train

from .accuracy import splits, summary
from .common import parser, print_header, print_row, remembered

BATCH, ROUNDS, CHOOSING = 300, 2, 300
METHODS = {
    "Random": lambda tagger, texts, seed: random.Random(seed).sample(texts, BATCH),
    "--pick": lambda tagger, texts, seed: pick(tagger, texts, BATCH),
}


def run(file, data, seed, labelled, methods):
    """Train on the `labelled` texts. The figures, with the texts that each of the methods would add next."""

    def measured():
        examples, dev, test = splits(data, "CLUENER")
        pool = {example.text: example for example in examples}
        own = [pool.pop(text) for text in labelled]
        with tempfile.TemporaryDirectory() as folder:
            train(own, dev[:CHOOSING], folder, seed=seed)
            tagger = Tagger.from_pretrained(folder)
            scores, following = score(tagger, test), {name: METHODS[name](tagger, list(pool), seed) for name in methods}
        figures = {"F1": scores.f1, "macro": statistics.mean(counts.f1 for counts in scores.types.values())}
        sizes = {"characters": sum(map(len, labelled)), "entities": sum(len(example.spans) for example in own)}
        return figures | sizes | {"next": following}

    return remembered(file, measured)


def rounds(data, runs, seed, method):
    """The figures of the start, which the methods share, and of each round."""
    labelled = METHODS["Random"](None, sorted({example.text for example in splits(data, "CLUENER")[0]}), seed)
    yield (figures := run(runs / f"start, seed {seed}.json", data, seed, labelled, METHODS))
    for number in range(1, ROUNDS + 1):
        labelled += figures["next"][method]
        file = runs / f"{method.strip('-')}, round {number}, seed {seed}.json"
        yield (figures := run(file, data, seed, labelled, [method] if number < ROUNDS else []))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--runs", type=Path, default=Path("runs/selection"))
    options.add_argument("--seeds", type=int, default=3)
    given = options.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    logging.getLogger("wc_lstm_hf").setLevel(logging.ERROR)
    print_header("Picks", "Sentences", "Characters", "Entities", "F1", "Mean F1 of the types")
    for method in METHODS:
        by_seed = [list(rounds(given.data, given.runs, seed, method)) for seed in range(given.seeds)]
        for number, seeds in enumerate(zip(*by_seed, strict=True), 1):
            sizes = (f"{statistics.mean(each[key] for each in seeds):,.0f}" for key in ("characters", "entities"))
            print_row(method, number * BATCH, *sizes, summary(seeds, "F1"), summary(seeds, "macro"))
