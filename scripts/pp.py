"""Build the bundled `pp`: a WC-LSTM on B-I-E-O states, which beats the feature CRF on raw text.

python -m scripts.pp_teacher --data ../shared/data --output runs/pp_silver.jsonl
python -m scripts.pp --data ../shared/data --silver runs/pp_silver.jsonl --output runs/pp
"""

import argparse
import shutil
from pathlib import Path

from wc_lstm_hf import Tagger, WCLSTMConfig
from wc_lstm_hf.chunking.evaluation import score_treebank
from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.training.model_card import PHRASE_EXAMPLES, Source, write_model_card
from wc_lstm_hf.training.recipes import Recipe
from wc_lstm_hf.training.train import train

from .bundling import MODEL_CARDS, bundle
from .pp_data import HELD_OUT, labelled_text, training_examples

RECIPE = Recipe(epochs=5, batch_size=48, config={"tag_scheme": "bieo", "dropout": 0.2, "freeze_char_embeddings": False})
NOTES = """
The scores are for raw text and outermost phrases, sentences without a phrase included. The phrases are derived from
dependency trees by the rules in `docs/pp-chunking.md`. GSDSimp dev chose the model. No Sinica or PatentChar text
was trained on. Patent claims are clearly harder for it than encyclopedic text.

`Tagger.from_pretrained("pp")(text, nested=True)` also returns the phrases inside phrases, less reliably. Phrases whose
object is a long clause often end too early.

To rebuild it, run `python -m scripts.pp_teacher` and then `python -m scripts.pp`.
"""


def sources(data, silver):
    gsd, technical = labelled_text(data)
    labelled = len(silver.read_bytes().splitlines())
    return [
        Source(
            "UD Chinese GSD train",
            f"{len(gsd):,} sentences",
            "CC BY-SA 4.0 since 2019; the version 1 file that was used said CC BY-NC-SA 4.0",
            "Google and the UD contributors",
        ),
        Source("Universal NER Chinese GSDSimp train", "their simplified forms", "CC BY-SA 4.0", "Universal NER"),
        Source(
            "Sentences in the style of patents", f"{len(technical)}, model-written and model-labelled", "Apache-2.0"
        ),
        Source(
            "Chinese Wikipedia and PRC statutes",
            f"{labelled:,} sentences, model-labelled by a fine-tuned bert-base-chinese (Apache-2.0)",
            "CC BY-SA; none stated for the statutes",
            "Wikipedia's authors, by way of CMRC 2018 and g2pM; LawRefBook",
        ),
        Source(
            "wc_lstm_hf start", "starting checkpoint", "made from CC0, MIT and Apache-2.0 resources and the text above"
        ),
    ]


def train_chunker(data, silver, output):
    dev = [sentence.example() for sentence in read_treebank(data / HELD_OUT["GSDSimp dev"])]
    return train(training_examples(data, silver, augment=True), dev, output, recipe=RECIPE)


def ship(data, silver, output):
    folder = bundle(output, "pp")
    tagger = Tagger.from_pretrained(folder)
    scores = {name: score_treebank(tagger, read_treebank(data / file))["outermost"] for name, file in HELD_OUT.items()}
    card = write_model_card(
        folder,
        name="wc_lstm_hf pp",
        config=WCLSTMConfig.from_pretrained(folder),
        data=sources(data, silver),
        settings={"epochs": RECIPE.epochs, "batch_size": RECIPE.batch_size, "seed": 0, **RECIPE.config},
        scores=scores,
        license="cc-by-sa-4.0",
        notes=NOTES,
        examples=PHRASE_EXAMPLES,
        bundled_as="pp",
    )
    MODEL_CARDS.mkdir(exist_ok=True)
    shutil.copyfile(card, MODEL_CARDS / "pp.md")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--data", "--silver", "--output"):
        parser.add_argument(name, type=Path, required=True)
    arguments = vars(parser.parse_args())
    train_chunker(**arguments)
    ship(**arguments)
