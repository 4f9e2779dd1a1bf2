"""One round of teaching `ner`: choose new text, let the frozen teacher label it, and train on all the rounds' text.

python -m scripts.ner 1 --output runs/ner --tagger ner --partner runs/untaught

Half of a round's text is where `--tagger`, the last round's result, is least sure. Texts and the teacher's states stay
in `--cache`, so a round with more labelled passages costs only a new head.
"""

import argparse
import json
import logging
import random
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from wc_lstm_hf import Tagger
from wc_lstm_hf.checkpoints import check_output
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.training.distillation.distill import absent_from, teach, teacher_scores
from wc_lstm_hf.training.distillation.teacher import Teacher
from wc_lstm_hf.training.encoding import Pieces
from wc_lstm_hf.training.recipes import HEAD_RECIPE, RECIPES, Recipe
from wc_lstm_hf.training.start import resolve_start

from .calibrating import calibrate
from .materials import Materials
from .mixing import Mix, most_doubtful_first
from .ner_partner import FROZEN, labelled_examples, with_copies
from .pruning import forget_symbols
from .teacher import BERT

TEACHER = Teacher(BERT, recipe=replace(HEAD_RECIPE, epochs=4))
CONFIG = FROZEN | {"dropout": 0.0}  # the network is too small to fit this much text, let alone to overfit it
RECIPE = replace(RECIPES["student"], epochs=5, batch_size=64, learning_rate=8e-3, encoder_share=0.5, config=CONFIG)
CACHE = Path("runs/ner-cache")
CANDIDATES, PASSAGE_CHARACTERS = 2, 40  # drawn for each passage that is kept; their usual length


def new_texts(materials: Materials, tagger: Tagger, known: set[str], characters: int, seed: int) -> list[str]:
    choose, count = random.Random(seed), characters // PASSAGE_CHARACTERS
    drawn = Mix(materials.texts, materials, tagger.spans).draw(CANDIDATES * count, choose)
    texts = [text for text in dict.fromkeys(drawn) if text not in known]
    ranked = most_doubtful_first(tagger, texts)
    chosen = ranked[: count // 2] + choose.sample(ranked[count // 2 :], count // 2)
    return choose.sample(chosen, len(chosen))


def _round_file(number: int, cache: Path) -> Path:
    return cache / f"round-{number}.json"


def round_texts(number: int, cache: Path) -> list[str]:
    return json.loads(_round_file(number, cache).read_bytes())


def texts_by_round(materials: Materials, rounds: int, tagger: str, characters: int, cache: Path) -> list[list[str]]:
    texts: list[list[str]] = []
    for number in range(1, rounds + 1):
        if not (file := _round_file(number, cache)).exists():
            known = {*chain(*texts), *(example.text for example in labelled_examples(materials))}
            chosen = new_texts(materials, Tagger.from_pretrained(tagger), known, characters, number)
            cache.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(chosen, ensure_ascii=False), encoding="utf-8")
        texts.append(round_texts(number, cache))
    return texts


def teach_on(
    texts: Iterable[str],
    materials: Materials,
    start: str | Path | None,
    partner: Path | None,
    recipe: Recipe,
    output: Path,
    cache: Path,
    seed: int,
    device: str = "cpu",
) -> None:
    """Train on `texts` as the teacher labels them, and on our corpus with the copies that `seed` gives; calibrate."""
    dev, raw = materials.labelled["own dev"], Pieces(map(Example, texts))
    teacher = replace(TEACHER, partner=partner or True).prepare(labelled_examples(materials), dev, cache, device)
    print(f"The teacher's dev F1: {100 * teacher_scores(teacher, dev).f1:.2f}")
    origin, copies = resolve_start(start or partner, recipe), with_copies(materials, seed)
    teach(origin, teacher, raw, absent_from([*copies, *dev]), copies, dev, output, recipe, device=device)
    forget_symbols(output)
    calibrate(output, dev)


def main(
    rounds: int, output: Path, tagger: str, partner: Path | None, characters: int, start: str, cache: Path, device: str
) -> None:
    check_output(output, overwrite=False)
    texts = texts_by_round(materials := Materials(), rounds, tagger, characters, cache)
    teach_on(chain(*texts), materials, start, partner, RECIPE, output, cache, rounds, device)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--tagger", default="ner")
    parser.add_argument("--partner", type=Path, help="what `scripts.ner_partner` gives")
    parser.add_argument("--characters", type=int, default=15_000_000, help="about so many in a new round")
    parser.add_argument("--start", help="by default the partner")
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--device", default="cpu")
    main(**vars(parser.parse_args()))
