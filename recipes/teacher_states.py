"""Cache what BERT's eighth layer makes of each character of a text source, reduced to its principal components.

python -m recipes.teacher_states open [msra reviews] --data ../shared/data --states runs/states

"open" comes first, as it fixes the components.
"""

import argparse
import json
import unicodedata
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic
from tqdm import trange
from transformers import AutoModel, AutoTokenizer

from wc_lstm_hf.tagging.devices import has_bfloat16

from . import raw_text
from .msra import msra_pieces

TEACHER = "google-bert/bert-base-chinese"
LAYERS, DIMENSIONS, BATCH_SIZE = 8, 256, 24
SOURCES = {
    "open": raw_text.open_text,
    "msra": lambda data: [piece.text for split in msra_pieces(data) for piece in split],
    "reviews": raw_text.reviews,
}


def principal_axes(vectors, dimensions):
    """The matrix that projects centred `vectors` on their main axes."""
    return torch.linalg.eigh(torch.cov(vectors.T.double())).eigenvectors.flip(1)[:, :dimensions].float()


@torch.inference_mode()
def hidden_states(texts):
    """[characters, 768] for each batch of texts, with one token a character."""
    vocabulary = AutoTokenizer.from_pretrained(TEACHER).get_vocab()
    teacher = AutoModel.from_pretrained(TEACHER, num_hidden_layers=LAYERS)
    if has_bfloat16(torch.device("cpu")):
        teacher = teacher.bfloat16()
    else:  # int8 is then the fastest
        teacher = quantize_dynamic(teacher, {torch.nn.Linear: per_channel_dynamic_qconfig})

    def encode(text):
        tokens = ["[CLS]", *(unicodedata.normalize("NFKC", character).lower() for character in text), "[SEP]"]
        return torch.tensor([vocabulary.get(token, vocabulary["[UNK]"]) for token in tokens])

    for first in trange(0, len(texts), BATCH_SIZE):
        batch = texts[first : first + BATCH_SIZE]
        ids = torch.nn.utils.rnn.pad_sequence(list(map(encode, batch)), batch_first=True)
        hidden = teacher(ids, attention_mask=ids != 0).last_hidden_state
        yield torch.cat([row[1 : len(text) + 1] for row, text in zip(hidden, batch, strict=True)])


def cache_states(source, data, folder):
    texts = sorted(set(SOURCES[source](data)), key=lambda text: (len(text), text))
    batches = hidden_states(texts)
    if source == "open":
        batches = list(batches)
        sample = torch.cat([batch[::16] for batch in batches]).float()
        save_file({"mean": sample.mean(0), "axes": principal_axes(sample, DIMENSIONS)}, folder / "axes.safetensors")
    projection = load_file(folder / "axes.safetensors")
    states = torch.cat([((batch.float() - projection["mean"]) @ projection["axes"]).half() for batch in batches])
    save_file({"states": states}, folder / f"{source}.safetensors", {"texts": json.dumps(texts, ensure_ascii=False)})


def read_states(folder, source):
    """Each text's states [characters, DIMENSIONS]."""
    with safe_open(folder / f"{source}.safetensors", "pt") as cached:
        texts, states = json.loads(cached.metadata()["texts"]), cached.get_tensor("states")
    return dict(zip(texts, states.split(list(map(len, texts))), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", choices=SOURCES)
    for name in ("--data", "--states"):
        parser.add_argument(name, type=Path, required=True)
    arguments = parser.parse_args()
    arguments.states.mkdir(parents=True, exist_ok=True)
    for source in arguments.sources:
        if not (arguments.states / f"{source}.safetensors").exists():
            cache_states(source, arguments.data, arguments.states)
