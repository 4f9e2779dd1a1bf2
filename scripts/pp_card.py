"""Score the bundled `pp`, and write its card.

python -m scripts.pp_card
"""

from pathlib import Path

import click

from wc_lstm_hf import Tagger, WCLSTMConfig, pretrained_path
from wc_lstm_hf.chunking.evaluation import score_treebank
from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.pretrained import PACKAGED
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.model_card import PHRASE_EXAMPLES, Source, write_model_card

from .bundling import publish_card
from .materials import Materials
from .pp import CONFIG, FINISH, PARTNER, TAUGHT, texts_to_label
from .pp_data import DEV_SOURCES, HELD_OUT, gathered

NOTES = """
The scores are for raw text and outermost phrases, sentences without a phrase included. The treebanks' phrases are
derived by the rules in `docs/pp-chunking.md`. Our dev sets of patent abstracts and of dialogs are small and
model-labelled; the model was selected on them and GSDSimp dev. GSDSimp test, PatentChar and Sinica, which has
conventions of its own, serve for scoring only. No real patent was trained on, and no text that shares 12 characters in
a row with a dev or test set.

It was trained in three stages:

1. On the labelled sentences, and copies of them in which phrases and nouns were swapped.
2. On those and on open text, labelled by a teacher: a BiLSTM-CRF over the frozen eighth layer of `bert-base-chinese`,
   together with the model of the first stage.
3. Briefly on the labelled sentences again.

`Tagger.from_pretrained("pp")(text, nested=True)` also returns the phrases inside phrases, less reliably.

Known weaknesses, from the errors on the dev sets:

- A phrase whose object holds a clause, or a verb used as a noun, often ends too early.
- A phrase before 的 may take in the noun that it modifies.
- A phrase may run on over the verb, or open at a word that only starts like a preposition, as 对乙酰氨基酚 does.
- 和 and 与 waver between preposition and conjunction.

`docs/architecture.md` lists the scripts that rebuild it on a CPU.
"""
GSD_TERMS = "CC BY-SA 4.0 since its relicensing in 2019; the version 1 file that was used still said CC BY-NC-SA 4.0"


def sources(sets: dict[str, list[Example]], taught: list[str]) -> list[Source]:
    gsd, real, written = len(sets["gsd"]), len(sets["real"]), len(sets["technical"] + sets["spoken"])
    teaching = f"teacher: labelled {sum(map(len, taught)):,} characters from most of the text below"
    return [
        Source("wc_lstm_hf start", "starting checkpoint", "see its card"),
        Source("UD Chinese GSD train", f"{gsd:,} sentences", GSD_TERMS, "Google and the UD contributors"),
        Source("Universal NER Chinese GSDSimp train", "their simplified forms", "CC BY-SA 4.0", "Universal NER"),
        Source(
            "Patent-style and spoken sentences",
            f"{written:,} sentences, model-written and model-labelled",
            "Apache-2.0",
        ),
        Source("Our own labels", f"{real:,} passages of the text below, model-labelled", "Apache-2.0"),
        Source("google-bert/bert-base-chinese", teaching, "Apache-2.0", "Google"),
        Source(
            "Chinese Wikipedia",
            "text",
            "CC BY-SA",
            "Wikipedia's authors, through CMRC 2018, DRCD and other collections",
        ),
        Source("XQuAD and NTREX", "text", "CC BY-SA", "Google DeepMind; Microsoft"),
        Source("PRC laws, judgements and work reports", "text", "official, without copyright"),
        Source("KdConv and CrossWOZ", "text", "Apache-2.0", "Tsinghua's CoAI group"),
        Source("CMNER train", "text", "MIT", "The CMNER authors"),
    ]


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
def main(data: Path) -> None:
    sets, folder, tagger = gathered(Materials()), pretrained_path("pp"), Tagger.from_pretrained("pp")
    treebanks = {name: read_treebank(data / file) for name, file in (HELD_OUT | {"Sinica": "pp/sinica.parsed"}).items()}
    scores = {name: score_treebank(tagger, sentences)["outermost"] for name, sentences in treebanks.items()}
    scores |= {f"Our dev set of {name}": score(tagger, sets[f"{name} dev"]) for name in DEV_SOURCES}
    card = write_model_card(
        PACKAGED / "pp",
        name="wc_lstm_hf pp",
        config=WCLSTMConfig.from_pretrained(folder),
        data=sources(sets, texts_to_label(Materials())),
        settings={"epochs by stage": f"{PARTNER.epochs}, {TAUGHT.epochs} and {FINISH.epochs}", "seed": 0, **CONFIG},
        scores=scores,
        license="cc-by-sa-4.0",
        notes=NOTES,
        examples=PHRASE_EXAMPLES,
        bundled_as="pp",
    )
    publish_card(card, "pp")


if __name__ == "__main__":
    main()
