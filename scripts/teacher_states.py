"""What BERT's eighth layer makes of each character, reduced to its principal components."""

import unicodedata

import torch
from safetensors.torch import load_file, save_file
from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic
from tqdm import trange
from transformers import AutoModel, AutoTokenizer

from wc_lstm_hf.devices import has_bfloat16

TEACHER = "google-bert/bert-base-chinese"
LAYERS, DIMENSIONS, BATCH_SIZE = 8, 256, 24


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


def teacher_states(texts, cache):
    """Each text's states [characters, DIMENSIONS], kept in the file `cache`."""
    texts = sorted(set(texts), key=lambda text: (len(text), text))
    if not cache.exists():
        batches = list(hidden_states(texts))
        sample = torch.cat([batch[::16] for batch in batches]).float()
        mean, axes = sample.mean(0), principal_axes(sample, DIMENSIONS)
        save_file({"states": torch.cat([((batch.float() - mean) @ axes).half() for batch in batches])}, cache)
    return dict(zip(texts, load_file(cache)["states"].split(list(map(len, texts))), strict=True))
