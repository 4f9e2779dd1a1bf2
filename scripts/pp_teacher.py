"""Fine-tune BERT to point from each preposition to the end of its phrase, and label open text with it.

python -m scripts.pp_teacher --device cuda --output runs/pp_silver.jsonl
"""

import json
import random
import re
from collections.abc import Sequence
from pathlib import Path

import click
import torch
from torch import Tensor, nn
from transformers import AutoModel

from wc_lstm_hf.models.pp_columns import PHRASE
from wc_lstm_hf.models.schemes import Span, outermost
from wc_lstm_hf.training.scores import score_spans

from . import teacher as entity_teacher
from .materials import Materials
from .optimising import Optimiser, batches, mixed_precision
from .pp_data import Labelled, gathered
from .pp_recombining import nouns_in, recombined, swapped
from .raw_text import sample

EPOCHS, BATCH_CHARACTERS, POINTER_SIZE, LEARNING_RATE, LAYER_DECAY = 7, 3000, 128, 1.2e-4, 0.92
# How many characters each source gives. Laws and judgements are the closest to patents.
CHARACTERS = {
    "open/laws": 550_000,
    "open/court_judgements": 350_000,
    "open/gov_work_reports": 100_000,
    "open/dialog_kdconv": 200_000,
    "open/dialog_crosswoz": 60_000,
    "open/wiki_cmrc2018": 900_000,
    "open/wiki_cpp_sentences": 300_000,
    "open/wiki_drcd": 350_000,
    "open/wiki_dump_parts": 200_000,
    "open/xquad_ntrex": 100_000,
    "cmner": 100_000,
}
COPIES = {"technical": 32, "spoken": 15}
MAY_OPEN_A_PHRASE = re.compile("[在于於由以从從自随对對向往除沿按依据经被把将將为與与跟比因当给离]|通过|透過")


class Teacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(entity_teacher.BERT, add_pooling_layer=False)
        self.pointer = nn.Linear(self.bert.config.hidden_size, 4 * POINTER_SIZE + 1)

    def forward(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The logits [texts, characters, 1 + characters] of no phrase and of each exclusive end, and the mask."""
        # The added space goes with [SEP], which stands after the last character.
        inputs = entity_teacher.teacher_inputs([f"{text} " for text in texts])
        ids, tokens, places, mask = (inputs[name].to(self.bert.device) for name in ("ids", "tokens", "places", "mask"))
        with mixed_precision(ids.device):
            hidden = self.bert(input_ids=ids, attention_mask=ids != 0).last_hidden_state
            states = self.pointer(hidden)[torch.arange(len(ids), device=ids.device)[:, None], tokens]
        start, start_after, last, after, none = states.float().split(POINTER_SIZE, dim=-1)
        ends = start[:, :-1] @ last[:, :-1].mT + start_after[:, :-1] @ after[:, 1:].mT
        positions = torch.arange(ends.shape[1], device=ids.device)
        offsets, mask = positions - positions[:, None], mask[:, 1:]
        ends = ends / POINTER_SIZE**0.5 - 2 * offsets.clamp(min=1).log()  # most phrases are short
        ends = ends - 10 * (places[:, None, :-1] & 2 == 0)  # and end with a token
        return torch.cat([none[:, :-1] + 4, ends.masked_fill((offsets < 1) | ~mask[:, None], -torch.inf)], -1), mask


def fine_tune(teacher: Teacher, corpora: dict[str, list[Labelled]]) -> None:
    """The written sentences count twice, the second time with other phrases."""
    choose, steps = random.Random(0), []
    for _ in range(EPOCHS):
        pairs = [pair for corpus in corpora.values() for pair in corpus]
        pairs += [pair for name in COPIES for pair in swapped(corpora[name], choose, 0.5)]
        choose.shuffle(pairs)
        groups = batches([text for text, _ in pairs], BATCH_CHARACTERS)
        steps += [[pairs[index] for index in batch] for batch in choose.sample(groups, len(groups))]
    layers = [teacher.bert.embeddings, *teacher.bert.encoder.layer][::-1]
    rates = [(layer, LEARNING_RATE * LAYER_DECAY**depth) for depth, layer in enumerate(layers)]
    optimiser = Optimiser([*rates, (teacher.pointer, 1e-3)], len(steps))
    teacher.train()
    for step in steps:
        logits, mask = teacher([text for text, _ in step])
        targets = torch.zeros(mask.shape, dtype=torch.long)
        for row, (_, phrases) in enumerate(step):
            for start, end, _ in phrases:
                if end - start > 1:
                    targets[row, start] = end
        targets = targets.to(mask.device).masked_fill(~mask, -100)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")
        (loss / BATCH_CHARACTERS).backward()
        optimiser.step()
    teacher.eval()


@torch.no_grad()
def label(teacher: Teacher, texts: Sequence[str]) -> list[list[Span]]:
    phrases: list[list[Span]] = [[] for _ in texts]
    for batch in batches(texts, 10 * BATCH_CHARACTERS):
        logits, mask = teacher([texts[index] for index in batch])
        opens = mask & (logits.softmax(-1)[..., 0] < 0.5)
        for (row, start), last in zip(opens.nonzero().tolist(), logits[opens][:, 1:].argmax(-1).tolist(), strict=True):
            phrases[batch[row]].append(Span(start, last + 1, PHRASE))
    return phrases


def texts_to_label(materials: Materials, corpora: dict[str, list[Labelled]]) -> list[str]:
    choose, sources, texts = random.Random(0), materials.read("texts"), []
    for source, characters in CHARACTERS.items():
        likely = [text for text in sources[source] if MAY_OPEN_A_PHRASE.search(text) or choose.random() < 0.1]
        texts += sample(likely, characters)
    nouns = nouns_in(sample(texts, 300_000))
    texts += [text for name, copies in COPIES.items() for text in recombined(corpora[name], nouns, copies, choose)]
    return [text for text in dict.fromkeys(texts) if len(text) >= 6]


@click.command(help=__doc__)
@click.option("--device", default="cpu")
@click.option("--output", type=click.Path(path_type=Path), required=True)
def main(device: str, output: Path) -> None:
    torch.manual_seed(0)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape of batch
    corpora, dev_sets = gathered(Materials())
    texts = texts_to_label(Materials(), corpora)
    teacher = Teacher().to(device)
    fine_tune(teacher, corpora)
    for name, dev in dev_sets.items():
        found = label(teacher, [example.text for example in dev])
        click.echo(f"The teacher's F1 on {name}: {100 * score_spans(dev, list(map(outermost, found))).f1:.2f}")
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("w", encoding="utf-8") as file:
        for text, phrases in zip(texts, label(teacher, texts), strict=True):
            print(json.dumps({"text": text, "phrases": phrases}, ensure_ascii=False), file=file)
    click.echo(f"Labelled {len(texts):,} passages, {sum(map(len, texts)):,} characters")


if __name__ == "__main__":
    main()
