"""Build the bundled `ner`: the bundled start, trained on MSRA and on raw text that a BERT-fed teacher labels.

python -m recipes.teacher_states open msra reviews --data ../shared/data --states runs/states
python -m recipes.ner --data ../shared/data --states runs/states --output runs/ner

Each finished stage is kept in --output, so the command resumes.
"""

import argparse
import logging
from pathlib import Path

from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.corpora.writers import write_corpus
from wc_lstm_hf.training.recipes import Recipe
from wc_lstm_hf.training.train import train

from .bundling import bundle
from .chatter import with_chatter
from .held_out import held_out_filter
from .msra import msra_splits
from .ner_teacher import train_teacher
from .own_vectors import save_with_own_vectors
from .teacher_states import read_states

RAW_SOURCES = ("open", "reviews")
VECTORS = ("freeze_char_embeddings", "freeze_word_embeddings")
STUDENT = Recipe(epochs=6, batch_size=48, learning_rate=4e-3, config={"dropout": 0.2} | dict.fromkeys(VECTORS, False))
FINISH = Recipe(epochs=1, batch_size=48, learning_rate=5e-4, config={"dropout": 0.3} | dict.fromkeys(VECTORS, True))


def model_labelled(data, states, file):
    if not file.exists():
        teacher, is_usable = train_teacher(data, states), held_out_filter(data)
        sources = (read_states(states, source) for source in RAW_SOURCES)
        usable = ({text: rows for text, rows in source.items() if is_usable(text)} for source in sources)
        write_corpus([example for source in usable for example in teacher.label(source)], file, "jsonl")
    return read_corpus(file)


def main(data, states, output):
    examples, dev, _ = msra_splits(data)
    silver = model_labelled(data, states, output / "model-labelled.jsonl")
    print(f"{len(silver):,} model-labelled texts, {sum(len(example.text) for example in silver):,} characters")
    chatter = with_chatter([*silver, *examples], 4000)
    everything = [*silver, *examples, *chatter]
    save_with_own_vectors([example.text for example in everything], output / "start")
    for start, name, corpus, recipe in [
        ("start", "student", everything, STUDENT),
        ("student", "ner", [*examples, *silver[::8], *chatter[::3]], FINISH),
    ]:
        if not (output / name / "config.json").exists():
            scores = train(corpus, dev, output / name, recipe=recipe, start=output / start)
            print(f"{name}: dev F1 {scores.f1:.2%}", flush=True)
    bundle(output / "ner", "ner")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--data", "--states", "--output"):
        parser.add_argument(name, type=Path, required=True)
    main(**vars(parser.parse_args()))
