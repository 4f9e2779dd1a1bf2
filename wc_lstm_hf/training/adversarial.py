"""Adversarial training (Miyato et al., ICLR 2017): each batch again, with its vectors moved the way that hurts most."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


def worst_change(gradient: Tensor, size: float) -> Tensor:
    """Along `gradient` [batch, length, width], with a root mean square of `size` over each sentence's values."""
    lengths = gradient.any(-1).sum(-1)  # padding has no gradient
    direction = nn.functional.normalize(gradient.flatten(1).float(), eps=1e-18)
    return direction.mul_(size * (lengths * gradient.shape[-1]).sqrt()[:, None]).view(gradient.shape).to(gradient)


def clean_and_adversarial(tap: nn.Module, size: float, forward_and_backward: Callable[[], Tensor]) -> Tensor:
    """Add up the gradients and the losses of two passes. In the second, whatever goes through `tap` is changed."""
    passed: dict[torch.device, list[Tensor]] = defaultdict(list)  # DataParallel runs its GPUs in any order

    def watch(_tap: nn.Module, _inputs: Any, values: Tensor) -> Tensor:
        values = values.view_as(values).requires_grad_()  # what comes from frozen tables asks for no gradient
        values.retain_grad()
        passed[values.device].append(values)
        return values

    def change(_tap: nn.Module, _inputs: Any, values: Tensor) -> Tensor:
        gradient: Any = passed[values.device].pop(0).grad
        return values + worst_change(gradient, size)

    with tap.register_forward_hook(watch):
        clean = forward_and_backward()
    with tap.register_forward_hook(change):
        return clean + forward_and_backward()
