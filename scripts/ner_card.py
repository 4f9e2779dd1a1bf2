"""Score the bundled `ner` through the stock pipeline, and write its card.

python -m scripts.ner_card --data ../shared/data
"""

import argparse
from pathlib import Path

from transformers import pipeline

from wc_lstm_hf import pretrained_path
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.model_card import Source, write_model_card

from .bundling import MODEL_CARDS
from .msra import msra_splits
from .ner import STAGES
from .other_tests import other_tests

SOURCES = [
    Source("wc_lstm_hf start", "starting checkpoint", "see its card"),
    Source(
        "MSRA (SIGHAN 2006)",
        "training: 42,750 sentences, and in stage 2 copies with swapped names",
        "unconfirmed; treat as research only",
        "Microsoft Research Asia",
    ),
    Source("CLUENER 2020 train", "training: its people and organisations", "not stated", "The CLUE team"),
    Source("Laughter, links, emoticons and mentions", "generated around 4,000 of MSRA's sentences", "Apache-2.0"),
]
NOTES = """
The scores come from the stock pipeline. Weibo counts its named entities, with GPE as LOC. No text or label of UNER or
Weibo was trained on, but the kinds of generated chatter follow from errors on Weibo dev.

Known weaknesses, from the errors on the dev sets of MSRA, UNER and Weibo:

- It follows MSRA's conventions. An address is one LOC for each level, where UNER marks it whole.
- Organisations are the weakest type. Long names are split or joined wrongly, a bare 中心 or 公司 that refers back
  to one is missed, and a country that stands for its team comes out as LOC.
- A bare surname, and a rare or transliterated name, is often missed or cut by a character.
- In social media it misses brands, and takes nicknames and unpunctuated runs of words for names.
- Traditional script is folded to simplified, character by character. Regional wording was not tested.

To rebuild it, run `python -m scripts.ner` and then `python -m scripts.ner_card`.
"""


def main(data):
    train, dev, test = msra_splits(data)
    tag = pipeline("ner", pretrained_path(), aggregation_strategy="simple", batch_size=64)
    scores = {"MSRA test": score(tag, test, train), "MSRA dev holdout": score(tag, dev, train)}
    scores |= {name: score(tag, examples) for name, examples in other_tests(data).items()}
    settings = {name: getattr(tag.model.config, name) for name in ("strategy", "both_word_ends", "hidden_size")}
    for number, recipe in enumerate(STAGES.values(), 1):
        fields = {"epochs": recipe.epochs, "learning_rate": recipe.learning_rate} | recipe.config
        settings[f"stage {number}"] = [f"{name} {value}" for name, value in fields.items()]
    details = {"data": SOURCES, "settings": settings, "scores": scores, "license": "other", "notes": NOTES}
    card = write_model_card(pretrained_path(), name="ner", config=tag.model.config, bundled_as="ner", **details)
    (MODEL_CARDS / "ner.md").write_bytes(card.read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    main(**vars(parser.parse_args()))
