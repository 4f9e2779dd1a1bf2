"""Build the bundled `start`: a lexicon, vectors, and an encoder that has learned to imitate BERT on open text.

python -m scripts.start --data ../shared/data --states runs/states.safetensors --output runs/start
"""

import argparse
import statistics
from pathlib import Path

import torch
from safetensors.numpy import save_file

from wc_lstm_hf import build_model
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.devices import has_bfloat16
from wc_lstm_hf.training.encoding import collate, encode_examples
from wc_lstm_hf.training.start import CHARACTER_VECTORS_FILE, PAPER_VECTOR_SIZE

from .bundling import bundle
from .held_out import held_out_filter
from .optimising import optimise
from .raw_text import open_text
from .start_vectors import character_vectors, word_vectors
from .teacher_states import DIMENSIONS, teacher_states

EPOCHS, LEARNING_RATE = 8, 6e-3
SETTINGS = {"both_word_ends": True, "hidden_size": 192, "dropout": 0.05, "word_dropout": 0.05}


def usable_states(data, cache):
    cache.parent.mkdir(parents=True, exist_ok=True)
    states, is_usable = teacher_states(open_text(data), cache), held_out_filter(data)
    spread = torch.cat(list(states.values()))[::16].float().std()
    return {text: rows / spread for text, rows in states.items() if is_usable(text)}


def imitate(encoder, vocabulary, states):
    features, targets = encode_examples(list(map(Example, states)), vocabulary, ["O"]), list(states.values())
    head, losses = torch.nn.Linear(2 * encoder.config.hidden_size, DIMENSIONS), []

    def loss_of(indices):
        inputs = collate([features[index] for index in indices])
        del inputs["labels"]
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
            predicted = head(encoder(**inputs).last_hidden_state)
        errors = predicted[inputs["attention_mask"]].float() - torch.cat([targets[index] for index in indices])
        losses.append(errors.detach().square().mean().item())
        return errors.square().sum() / 2**16  # a sum, so that each character counts alike in any batch

    def report():
        return f"unexplained variance {statistics.mean(losses[-500:]):.3f}"

    optimise(torch.nn.ModuleList([encoder, head]), loss_of, list(map(len, states)), EPOCHS, LEARNING_RATE, 0.02, report)


def main(data, states, output):
    torch.manual_seed(0)
    targets = usable_states(data, states)
    model, tokenizer = build_model([], [], lexicon=word_vectors(64), char_vectors=character_vectors(80), **SETTINGS)
    encoder = model.wc_lstm
    plain_characters = encoder.char_embeddings.weight.detach()[:, :PAPER_VECTOR_SIZE].half().numpy()
    imitate(encoder, tokenizer.vocabulary, targets)

    encoder.config.update({"dropout": 0.3, "freeze_char_embeddings": True, "head_types": None})
    encoder.save_pretrained(output)
    tokenizer.save_pretrained(output)
    save_file({"vectors": plain_characters}, output / CHARACTER_VECTORS_FILE)
    bundle(output, "start")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--data", "--states", "--output"):
        parser.add_argument(name, type=Path, required=True)
    main(**vars(parser.parse_args()))
