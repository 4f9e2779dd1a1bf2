"""Train the bundled `pp` on a CPU: on open text that the frozen teacher labels, and then on the labelled data alone.

python -m scripts.pp --output runs/pp

The open text is where `--tagger`, an earlier chunker, is least sure. That choice and the teacher's states stay in
`--cache`, so the text is read only once.
"""

import json
import logging
import random
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import click

from wc_lstm_hf import Tagger, pretrained_path, train
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.training.distillation.cache import Cache
from wc_lstm_hf.training.distillation.distill import absent_from, teach, teacher_scores
from wc_lstm_hf.training.distillation.ensemble import trained_partner
from wc_lstm_hf.training.distillation.teacher import Teacher
from wc_lstm_hf.training.encoding import Pieces
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.recipes import HEAD_RECIPE, PLAIN, RECIPES
from wc_lstm_hf.training.start import resolve_start

from .materials import Materials
from .mixing import most_doubtful_first
from .pp_data import LABELLED, gathered
from .raw_text import sample
from .teacher import BERT

TEACHER = Teacher(BERT, recipe=replace(HEAD_RECIPE, epochs=5, learning_rate=3e-3))
CONFIG = {"tag_scheme": "bieo", "dropout": 0.1, "freeze_char_embeddings": False, "freeze_word_embeddings": True}
PARTNER = replace(PLAIN, epochs=4, batch_size=48, learning_rate=7e-3, config=CONFIG)
TAUGHT = replace(PARTNER, epochs=5, learning_rate=5e-3)
FINISH = replace(RECIPES["finish"], epochs=2, learning_rate=1e-3, config=CONFIG)
# About how many characters each source gives. Laws and judgements are the closest to patents.
CHARACTERS = {"open/laws": 170_000, "open/court_judgements": 60_000, "open/gov_work_reports": 20_000}
CHARACTERS |= {"open/wiki_cmrc2018": 320_000, "open/wiki_cpp_sentences": 110_000, "open/wiki_drcd": 150_000}
CHARACTERS |= {"open/wiki_dump_parts": 120_000, "open/xquad_ntrex": 40_000, "open/dialog_kdconv": 20_000}
CANDIDATES = 3  # passages drawn for each that is kept
PREPOSITION = re.compile("[在于於由以从從自随对對向除沿按据被把将將为為与與跟比因给]|通过|透過")
CACHE, TEXTS_FILE = Path("runs/pp-cache"), "texts.json"


def doubtful(tagger: Tagger, texts: list[str], characters: int) -> list[str]:
    """About that many characters of `texts`: those with the most doubt for their length."""
    drawn = sample([text for text in texts if PREPOSITION.search(text)], CANDIDATES * characters)
    return most_doubtful_first(tagger, drawn)[: len(drawn) // CANDIDATES]


def texts_to_label(materials: Materials, tagger: str, known: set[str], cache: Path) -> list[str]:
    if not (file := cache / TEXTS_FILE).exists():
        chunker, sources = Tagger.from_pretrained(tagger), materials.read("texts")
        pools = {name: [text for text in sources[name] if text not in known] for name in CHARACTERS}
        texts = [text for name, size in CHARACTERS.items() for text in doubtful(chunker, pools[name], size)]
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(random.Random(0).sample(texts, len(texts)), ensure_ascii=False), encoding="utf-8")
    return json.loads(file.read_bytes())


@click.command(help=__doc__)
@click.option("--output", type=click.Path(path_type=Path), required=True)
@click.option("--tagger", default="pp")
@click.option("--start", default=pretrained_path("start"))
@click.option("--cache", type=click.Path(path_type=Path), default=CACHE)
def main(output: Path, tagger: str, start: str, cache: Path) -> None:
    sets = gathered(Materials())
    dev_sets = {name: examples for name, examples in sets.items() if name.endswith("dev")}
    examples, dev = [example for name in LABELLED for example in sets[name]], list(chain(*dev_sets.values()))
    texts = texts_to_label(Materials(), tagger, {example.text for example in examples}, cache)
    copies = [*examples, *sets["objects"], *sets["swapped"], *sets["varied"]]
    partner = trained_partner(resolve_start(start, PARTNER), copies, dev, PARTNER, Cache(cache))
    teacher = replace(TEACHER, partner=partner).prepare(examples, dev, cache)
    click.echo(f"The teacher's dev F1: {100 * teacher_scores(teacher, dev).f1:.2f}")

    origin, raw = resolve_start(partner, TAUGHT), Pieces(map(Example, texts))
    teach(origin, teacher, raw, absent_from([*copies, *dev]), copies, dev, cache / "taught", TAUGHT)
    one_copy = sets["varied"][: len(sets["technical"])]
    train(examples + sets["objects"] + one_copy, dev, output, recipe=FINISH, start=cache / "taught")
    for name, each in dev_sets.items():
        click.echo(f"The student's F1 on {name}: {100 * score(Tagger.from_pretrained(output), each).f1:.2f}")


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("wc_lstm_hf").setLevel(logging.INFO)
    main()
