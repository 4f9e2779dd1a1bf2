"""The parts of a bare training loop, for targets that Trainer's collator and loss do not cover."""

import random
from collections.abc import Sequence

import torch
from torch import nn

from wc_lstm_hf.devices import has_bfloat16

WARM_UP_SHARE = 0.05


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def batches(texts: Sequence[str], characters: int) -> list[list[int]]:
    """Indices of texts of similar length, about `characters` at a time with their padding, in random order."""
    choose, groups = random.Random(len(texts)), [[]]
    for index in sorted(range(len(texts)), key=lambda index: (len(texts[index]), choose.random())):
        if len(groups[-1]) * len(texts[index]) > characters:
            groups.append([])
        groups[-1].append(index)
    return choose.sample(groups, len(groups))


class Optimiser:
    """AdamW over modules, each with its learning rate, which warms up and then falls to 0 at the last of `steps`."""

    def __init__(self, modules: Sequence[tuple[nn.Module, float]], steps: int) -> None:
        groups = [{"params": [p for p in module.parameters() if p.requires_grad], "lr": lr} for module, lr in modules]
        self.parameters = [parameter for group in groups for parameter in group["params"]]
        self.adamw = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.adamw, lambda step: min((step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps)
        )

    def step(self) -> None:
        nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.adamw.step()
        self.schedule.step()
        self.adamw.zero_grad()
