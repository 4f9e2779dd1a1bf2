"""Train the bundled `pp` on a CPU: on open text that the frozen teacher labels, and then on the labelled data alone.

python -m scripts.pp --output runs/pp

The teacher's states stay in `--cache`, so the text is read only once.
"""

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
from .pp_data import LABELLED, gathered
from .raw_text import sample
from .teacher import BERT

TEACHER = Teacher(BERT, recipe=replace(HEAD_RECIPE, epochs=5, learning_rate=3e-3))
CONFIG = {"tag_scheme": "bieo", "dropout": 0.1, "freeze_char_embeddings": False, "freeze_word_embeddings": True}
PARTNER = replace(PLAIN, epochs=4, batch_size=48, learning_rate=7e-3, config=CONFIG)
TAUGHT = replace(PARTNER, epochs=5, learning_rate=5e-3)
FINISH = replace(RECIPES["finish"], epochs=2, learning_rate=1e-3, config=CONFIG)
# About how many characters each source gives. Laws and judgements are the closest to patents.
CHARACTERS = {"laws": 800_000, "court_judgements": 400_000, "gov_work_reports": 100_000, "wiki_cmrc2018": 1_400_000}
CHARACTERS |= {"wiki_cpp_sentences": 450_000, "wiki_drcd": 700_000, "wiki_dump_parts": 600_000, "xquad_ntrex": 200_000}
CHARACTERS |= {"dialog_kdconv": 100_000, "wiki_common_voice": 250_000}
PREPOSITION = re.compile("[在于於由以从從自随对對向除沿按据被把将將为為与與跟比因给]|通过|透過")
CACHE = Path("runs/pp-cache")


def texts_to_label(materials: Materials) -> list[str]:
    """Passages of open text that may hold a phrase, and that we have not labelled."""
    sets, sources, texts = gathered(materials), materials.read("texts"), []
    known = {example.text for name in LABELLED for example in sets[name]}
    for name, size in CHARACTERS.items():
        passages = [text for text in sources[f"open/{name}"] if text not in known and PREPOSITION.search(text)]
        texts += sample(passages, size)
    return random.Random(0).sample(texts, len(texts))


@click.command(help=__doc__)
@click.option("--output", type=click.Path(path_type=Path), required=True)
@click.option("--start", default=pretrained_path("start"))
@click.option("--cache", type=click.Path(path_type=Path), default=CACHE)
def main(output: Path, start: str, cache: Path) -> None:
    sets = gathered(Materials())
    dev_sets = {name: examples for name, examples in sets.items() if name.endswith("dev")}
    examples, dev = [example for name in LABELLED for example in sets[name]], list(chain(*dev_sets.values()))
    texts = texts_to_label(Materials())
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
