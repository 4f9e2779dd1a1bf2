"""The CRF as a torch layer (equations 13 to 15 of the WC-LSTM paper)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .crf_kernels import posteriors, viterbi
from .states import States


def to_numpy(scores: Tensor) -> np.ndarray:
    """Emissions are small, so the kernels serve every device and precision from the CPU."""
    return scores.detach().to("cpu", torch.float64).numpy()


def flatten(emissions: Tensor, mask: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """A padded batch as the kernels take it: the rows of real tokens, and where each sequence starts."""
    if emissions.ndim != 3 or emissions.shape[:2] != mask.shape:
        raise ValueError(
            f"Expected emissions [batch, length, states] and a mask [batch, length], "
            f"got {list(emissions.shape)} and {list(mask.shape)}."
        )
    real = mask.cpu().numpy()
    return to_numpy(emissions)[real], np.concatenate([[0], real.sum(1).cumsum()])


def unflatten(rows: np.ndarray, mask: Tensor) -> Tensor:
    """Undo `flatten`, with zeros for padding."""
    padded = np.zeros((*mask.shape, *rows.shape[1:]), rows.dtype)
    padded[mask.cpu().numpy()] = rows
    return torch.from_numpy(padded)


class _NegativeLogLikelihood(torch.autograd.Function):
    """log Z - log Z(allowed paths). Each term's gradient is its marginals, so no graph is recorded."""

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, transitions: Tensor, mask: Tensor, allowed: np.ndarray) -> Tensor:
        rows, bounds = flatten(emissions, mask)
        log_z, marginals, counts, _ = posteriors(rows, bounds, to_numpy(transitions))
        gold_z, gold_marginals, gold_counts, _ = posteriors(
            np.where(allowed, rows, -np.inf), bounds, to_numpy(transitions)
        )
        if (impossible := np.flatnonzero((gold_z == -np.inf) & np.isfinite(log_z))).size:
            raise ValueError(
                f"The labels in row {impossible[0]} of the batch are not a legal sequence: I-X must follow B-X or I-X. "
                "load_corpus repairs such tags, and -100 marks a label as unknown."
            )
        ctx.save_for_backward(
            unflatten(marginals - gold_marginals, mask).to(emissions),
            torch.from_numpy(counts - gold_counts).to(transitions),
        )
        precision = torch.promote_types(emissions.dtype, torch.float32)
        return emissions.new_tensor((log_z - gold_z).sum(), dtype=precision)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        by_emissions, by_transitions = ctx.saved_tensors
        return gradient * by_emissions, gradient * by_transitions, None, None


class CRF(nn.Module):
    def __init__(self, states: States) -> None:
        super().__init__()
        self.states = states
        self.transitions = nn.Parameter(torch.zeros(len(states) + 1, len(states) + 1))

    def legal_transitions(self) -> Tensor:
        """The transition scores, with -inf for the illegal ones."""
        illegal = torch.from_numpy(~self.states.legal).to(self.transitions.device)
        return self.transitions.masked_fill(illegal, -torch.inf)

    def negative_log_likelihood(self, emissions: Tensor, mask: Tensor, allowed: np.ndarray) -> Tensor:
        """Summed over the batch. `allowed` [real tokens, states] marks the states that agree with the labels."""
        return _NegativeLogLikelihood.apply(emissions, self.legal_transitions(), mask, allowed)

    def decode(self, rows: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Viterbi states [tokens] and the marginals [tokens, states] of a flattened batch."""
        transitions = to_numpy(self.legal_transitions())
        return viterbi(rows, bounds, transitions), posteriors(rows, bounds, transitions)[1]
