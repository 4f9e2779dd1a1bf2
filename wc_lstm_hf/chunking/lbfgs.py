"""L-BFGS in float32. With a million parameters, SciPy's spends far longer on a step than the CRF does."""

import logging
from collections import deque
from collections.abc import Callable

import numpy as np

logger = logging.getLogger(__name__)
MEMORY, CALM_STEPS, MAX_HALVINGS = 5, 3, 30


def minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int, eta: float, max_iterations: int
) -> np.ndarray:
    """Minimise a strictly convex function, given its value and gradient, from zero.

    Like CRF++, stop once the value has changed by less than a share `eta` three times in a row.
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
