"""Score the bundled `ner`, and write its card.

python -m scripts.ner_card
"""

import argparse
from pathlib import Path

from wc_lstm_hf import Tagger, WCLSTMConfig
from wc_lstm_hf.pretrained import PACKAGED
from wc_lstm_hf.training.model_card import Source, write_model_card

from .bundling import publish_card
from .general_tests import general_tests, score_types
from .ner import RECIPE
from .own_corpus import DOMAINS, NAME_TYPES, TYPES, held_out_passages

BY_SA = "CC BY-SA"
SOURCES = [
    Source("wc_lstm_hf start", "starting checkpoint, with the lexicon and the word vectors", "see its card"),
    Source("google-bert/bert-base-chinese", "the frozen teacher", "Apache-2.0", "Google"),
    Source("Our own corpus", "model-written sentences, and model labels for passages of the text below", "Apache-2.0"),
    Source("AISHELL-NER dev", "text", "Apache-2.0", "Alibaba's AISHELL-NER team"),
    Source("CMNER train", "text", "MIT", "The CMNER authors"),
    Source("Universal NER Chinese GSDSimp train", "text", f"{BY_SA} 4.0", "Universal NER"),
    Source("FinRE train", "text", "MIT", "THUNLP"),
    Source("Chinese Wikipedia, XQuAD, NTREX and Taiwan.md", "text", f"{BY_SA}; in part CC0", "Their authors"),
    Source("PRC laws, judgements and work reports; Taiwan's press releases", "text", "official, without copyright"),
    Source("KdConv and CrossWOZ", "text", "Apache-2.0", "Tsinghua's CoAI group"),
    Source("HanLP's names and NameMoe's companies", "names swapped into the text", "Apache-2.0", "hankcs; NameMoe"),
    Source("Wikipedia's titles", "names swapped into the text", BY_SA, "Wikipedia's editors"),
    Source("JioNLP's and GeoNames' places", "names swapped into the text", "Apache-2.0; CC BY", "JioNLP; GeoNames"),
]
NOTES = """
The types are defined in `docs/entity-types.md`. The scores come from `Tagger`. Our test set is model-labelled. The
public corpora have conventions of their own, and count PER, LOC and ORG alone; Weibo counts its named entities, with
GPE as LOC. Nothing of MSRA, Weibo or CLUENER was trained on, but the errors on Weibo's dev set guided the sentences
that we wrote. `Tagger` also finds phone numbers and other identifiers, with patterns that are no part of the model or
of these scores. Traditional script is folded to simplified, character by character.

It was trained in three stages:

1. On our corpus alone.
2. On our corpus and 17 million characters of open text, labelled by a teacher: a head over a frozen BERT, together with
   the model of the first stage. The [settings](#settings) are this stage's.
3. Briefly on written sentences with drugs, order numbers, product titles and Latin names, beside a sample of our corpus
   and of open text that it labelled itself.

Known weaknesses:

- In search queries, a title without 《》 is often missed, cut, or taken for the person or the place inside it.
- Nicknames are missed or cut, names without a separator run together, and slang is sometimes taken for a name.
- A company whose name is an ordinary word, or holds a place, may be missed or come out as LOC.
- Apps and sites waver between PRODUCT and ORG. Short names of events are missed.
- A sum without a unit is often missed, and a model number may be taken for a year.
- An unknown drug, or an ordinary word that spells a place or begins with a surname, is sometimes taken for a name.
- A country may be split off the name of a foreign institution.
- It saw no Cantonese or classical Chinese to speak of.

`docs/architecture.md` lists the scripts that rebuild it.
"""


def main(data: Path) -> None:
    tagger, tests, domains = Tagger.from_pretrained(), general_tests(data), held_out_passages(data, "test")
    by_domain = {f"Our test set: {d}": [e for e in tests["Our test set"] if domains[e.text] == d] for d in DOMAINS}
    scores = {
        name: score_types(gold, tagger.spans(e.text for e in gold), TYPES if name.startswith("Our") else NAME_TYPES)
        for name, gold in (tests | by_domain).items()
    }
    config = WCLSTMConfig.from_pretrained(tagger.folder)
    settings = {name: getattr(config, name) for name in ("strategy", "projection_size", "hidden_size")}
    settings |= {name: getattr(RECIPE, name) for name in ("epochs", "batch_size", "learning_rate", "encoder_share")}
    details = {"data": SOURCES, "settings": settings, "scores": scores, "license": "cc-by-sa-4.0", "notes": NOTES}
    publish_card(write_model_card(PACKAGED / "ner", name="ner", config=config, bundled_as="ner", **details), "ner")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    main(**vars(parser.parse_args()))
