"""Score the bundled `pp`, and write its card.

python -m scripts.pp_card --silver runs/pp_silver.jsonl
"""

from pathlib import Path

import click

from wc_lstm_hf import Tagger, WCLSTMConfig, pretrained_path
from wc_lstm_hf.chunking.evaluation import score_treebank
from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.pretrained import PACKAGED
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.model_card import PHRASE_EXAMPLES, Source, write_model_card

from .bundling import publish_card
from .materials import Materials
from .pp import BATCH_SIZE, CONFIG, EPOCHS, read_silver
from .pp_data import DEV_SOURCES, HELD_OUT, gathered

NOTES = """
The scores are for raw text and outermost phrases, sentences without a phrase included. The treebanks' phrases are
derived by the rules in `docs/pp-chunking.md`. The patent abstracts and the dialogs are small model-labelled dev sets;
they and GSDSimp dev chose the model. Sinica, which has conventions of its own, and PatentChar serve for scoring only.
No real patent was trained on.

`Tagger.from_pretrained("pp")(text, nested=True)` also returns the phrases inside phrases, less reliably. Phrases whose
object is a long clause often end too early.

To rebuild it, run `scripts.pp_data`, `scripts.pp_teacher`, `scripts.pp` and `scripts.pp_card` with `python -m`.
"""


def sources(gsd: int, written: int, silver: int) -> list[Source]:
    relicensed = "CC BY-SA 4.0 since its relicensing in 2019; the version 1 file that was used said CC BY-NC-SA 4.0"
    return [
        Source("wc_lstm_hf start", "starting checkpoint", "see its card"),
        Source("UD Chinese GSD train", f"{gsd:,} sentences", relicensed, "Google and the UD contributors"),
        Source("Universal NER Chinese GSDSimp train", "their simplified forms", "CC BY-SA 4.0", "Universal NER"),
        Source("Patent-style and spoken sentences", f"{written:,}, model-written and model-labelled", "Apache-2.0"),
        Source(
            "Chinese Wikipedia, PRC laws, judgements and work reports, KdConv, CrossWOZ, XQuAD, NTREX and CMNER's text",
            f"with recombined written sentences, {silver:,} passages, model-labelled by a fine-tuned BERT",
            "as on the start's card, which credits each",
        ),
    ]


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.option("--silver", type=click.Path(exists=True, path_type=Path), required=True)
def main(data: Path, silver: Path) -> None:
    (corpora, dev_sets), folder, tagger = gathered(Materials()), pretrained_path("pp"), Tagger.from_pretrained("pp")
    treebanks = {name: read_treebank(data / file) for name, file in (HELD_OUT | {"Sinica": "pp/sinica.parsed"}).items()}
    scores = {name: score_treebank(tagger, sentences)["outermost"] for name, sentences in treebanks.items()}
    scores |= {f"Our dev set of {name}": score(tagger, dev_sets[f"{name} dev"]) for name in DEV_SOURCES}
    card = write_model_card(
        PACKAGED / "pp",
        name="wc_lstm_hf pp",
        config=WCLSTMConfig.from_pretrained(folder),
        data=sources(len(corpora["gsd"]), len(corpora["technical"] + corpora["spoken"]), len(read_silver(silver))),
        settings={"epochs": EPOCHS, "batch_size": BATCH_SIZE, "seed": 0, **CONFIG},
        scores=scores,
        license="cc-by-sa-4.0",
        notes=NOTES,
        examples=PHRASE_EXAMPLES,
        bundled_as="pp",
    )
    publish_card(card, "pp")


if __name__ == "__main__":
    main()
