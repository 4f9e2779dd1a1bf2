"""Maximum-likelihood training of the chunker by L-BFGS, as `crf_learn` does it."""

import logging
import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..models.crf_kernels import posteriors
from ..models.kernels import kernel
from ..models.pp_features import UNKNOWN, FeatureIndex, Featurizer
from ..models.pp_templates import Templates
from ..models.schemes import spans_to_tags
from ..models.states import States
from ..tagging.linear_chunker import LinearChunker, sum_weights
from .crfpp import Table

logger = logging.getLogger(__name__)

MEMORY, CALM_STEPS, MAX_HALVINGS = 5, 3, 30  # of L-BFGS


@dataclass(frozen=True)
class Options:
    """The first four have the names and the defaults of `crf_learn`."""

    cost: float = 1.0  # C: the loss is -log likelihood + |weights|² / 2C
    freq: int = 1  # keep the features that occur at least this often
    eta: float = 1e-4
    maxiter: int = 10_000
    constrained: bool = True  # CRF++ has no constraints
    margin: float | None = None  # the lead that training demands of a phrase's first and last tag

    def __post_init__(self) -> None:
        if not 0 <= (self.margin or 0) <= 100:
            raise ValueError(f"margin must be from 0 to 100, not {self.margin}.")
        if not (0 < self.cost < math.inf and 0 < self.eta < 1 and self.freq >= 1 and self.maxiter >= 1):
            raise ValueError(f"cost, freq and maxiter must be positive, and eta between 0 and 1: {self}")

    def sized_for(self, sentences: int, setting: str) -> "Options":
        """With little data and no marks, plain likelihood misses many phrases. With more, a margin gains nothing."""
        margin = min(2, round(500 / sentences, 1)) if setting in ("text", "words") else 0
        return self if self.margin is not None else replace(self, margin=margin)


def fit(tables: Sequence[Table], templates: Templates, setting: str, options: Options) -> LinearChunker:
    types = sorted({span.label for table in tables for span in table.spans})
    if not types:
        raise ValueError("The training data holds no phrase.")
    options = options.sized_for(len(tables), setting)
    scheme = "bmes" if any(tag[0] in "SUsu" for table in tables for tag in table.tags) else "bieo"
    states = States(types, scheme, options.constrained)
    tags = [tag for table in tables for tag in spans_to_tags(table.spans, len(table.columns[0]), scheme)]
    gold = np.array([states.index[tag] for tag in tags])

    keys, bounds = templates.keys([table.columns for table in tables])
    index = FeatureIndex.count(keys, options.freq)
    if len(index) == 1:
        raise ValueError(f"No feature occurs {options.freq} times. Lower --freq.")
    loss = Loss(index.rows(keys), bounds, gold, states, templates.transitions, options)
    size = len(index) * len(states) + states.legal.size
    weights, transitions = loss.unpack(minimise(loss, size, options.eta, options.maxiter))
    spellings = _spellings(tags, [tag for table in tables for tag in table.tags], states)
    return LinearChunker(Featurizer(templates, index, setting), states, weights, transitions, spellings)


def _spellings(names: list[str], written: list[str], states: States) -> list[str]:
    """Write each state as the training file mostly did, so that a BIO file gets I for the last word."""
    usual = dict(pair for pair, _ in reversed(Counter(zip(names, written, strict=False)).most_common()))
    return [usual.get(name, name[0] if len(states.types) == 1 else name) for name in states.names]


class Loss:
    """The regularised negative log-likelihood, of one vector that holds the weights and then the transitions."""

    def __init__(
        self,
        rows: np.ndarray,
        bounds: np.ndarray,
        gold: np.ndarray,
        states: States,
        transitions: bool,
        options: Options,
    ) -> None:
        self.rows, self.bounds, self.gold, self.states, self.cost = rows, bounds, gold, states, options.cost
        self.handicap = (options.margin or 0) * (
            states.at_span_edge[gold, None] & ~np.eye(len(states), dtype=bool)[gold]
        )
        # As in CRF++ and CRFsuite, the first and the last tag of a sentence have no weight of their own.
        self.learned = states.legal & transitions
        self.learned[-1] = self.learned[:, -1] = False
        self.gold_counts = np.zeros(self.learned.shape)
        follows = np.setdiff1d(np.arange(len(gold)), bounds)
        np.add.at(self.gold_counts, (gold[follows - 1], gold[follows]), 1)

    def unpack(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of the weights [features, states], and the transitions."""
        weights, transitions = np.split(point, [-self.learned.size])
        transitions = np.where(self.states.legal, transitions.reshape(self.learned.shape).astype(float), -np.inf)
        return weights.reshape(-1, len(self.states)), transitions

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, transitions = self.unpack(point)
        emissions = sum_weights(weights, self.rows) + self.handicap  # softmax-margin training
        log_z, marginals, counts, _ = posteriors(emissions, self.bounds, transitions)
        gold = np.arange(len(self.gold)), self.gold
        gold_score = emissions[gold].sum() + (self.gold_counts[self.learned] * transitions[self.learned]).sum()
        marginals[gold] -= 1
        gradient = point / np.float32(self.cost)
        penalty = np.einsum("i,i", point, gradient, dtype=np.float64) / 2
        _spread(marginals.astype(np.float32), self.rows, gradient[: weights.size].reshape(weights.shape))
        gradient[weights.size :] += ((counts - self.gold_counts) * self.learned).ravel()
        return float(log_z.sum() - gold_score + penalty), gradient


@kernel
def _spread(errors: np.ndarray, rows: np.ndarray, gradient: np.ndarray) -> None:
    """Add each word's errors [words, states] to the gradient of its features."""
    for word in range(len(rows)):
        for state in range(errors.shape[1]):
            error = errors[word, state]
            if abs(error) > 1e-7:  # most words are soon certain
                for template in range(rows.shape[1]):
                    gradient[np.uint32(rows[word, template]), state] += error
    gradient[UNKNOWN] = 0


def minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int, eta: float, max_iterations: int
) -> np.ndarray:
    """Minimise a strictly convex function, given its value and gradient, from zero.

    Like CRF++, stop once the value has changed by less than a share `eta` three times in a row.
    This is in float32: with a million parameters, SciPy's L-BFGS spends far longer on a step than the CRF does.
    """
    point = np.zeros(size, np.float32)
    value, gradient = objective(point)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=MEMORY)
    scale, calm = 1 / (1 + float(np.linalg.norm(gradient))), 0
    for _ in range(max_iterations):
        step, shares = -gradient, []
        for moved, bent, product in reversed(history):
            shares.append(float(moved @ step) / product)
            step -= shares[-1] * bent
        step *= scale
        for (moved, bent, product), share in zip(history, reversed(shares), strict=True):
            step += (share - float(bent @ step) / product) * moved

        for _ in range(MAX_HALVINGS):
            new_value, new_gradient = objective(new_point := point + step)
            if new_value < value + 1e-4 * float(gradient @ step):
                break
            step /= 2
        else:
            return point  # as low as rounding allows
        bent = new_gradient - gradient
        if (product := float(step @ bent)) > 0:
            history.append((step, bent, product))
            scale = product / float(bent @ bent)
        calm = calm + 1 if value - new_value < eta * value else 0
        point, value, gradient = new_point, new_value, new_gradient
        if calm == CALM_STEPS:
            return point
    logger.warning("Training stopped after %d iterations, before it converged.", max_iterations)
    return point
