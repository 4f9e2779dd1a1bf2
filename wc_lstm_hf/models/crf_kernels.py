"""The linear-chain CRF, compiled: log Z, marginals, Viterbi, n-best and span probabilities.

A batch is flat. `emissions` is [tokens, states], and sequence b is its rows `bounds[b]:bounds[b + 1]`.
`transitions` is [states + 1, states + 1] in float64, from row to column; the last row scores the first state of a
sequence and the last column its last. A score of -inf, in either array, forbids.
"""

from math import exp, log

import numpy as np

from .kernels import kernel, kernel_part

# Sums run in probability space, where they are fast. One that falls below this is redone in log space.
UNDERFLOW = 1e-200


@kernel_part
def _successors(transitions: np.ndarray) -> np.ndarray:
    """[states, 2]: the range that holds each state's legal successors. Unsigned, so that loops over it vectorise."""
    size = len(transitions) - 1
    ranges = np.empty((size, 2), np.uint64)
    for source in range(size):
        first, end = 0, size
        while first < end and transitions[source, first] == -np.inf:
            first += 1
        while first < end and transitions[source, end - 1] == -np.inf:
            end -= 1
        ranges[source, 0], ranges[source, 1] = first, end
    return ranges


@kernel_part
def _log_sum(alpha: np.ndarray, token: int, transitions: np.ndarray, target: int) -> float:
    """The log of the total score with which the paths up to `token` go on to `target`, exactly."""
    peak, total = -np.inf, 0.0
    for source in range(alpha.shape[1]):
        score = alpha[token, source] + transitions[source, target]
        if score > peak:
            peak, total = score, total * exp(peak - score) + 1
        elif score > -np.inf:
            total += exp(score - peak)
    return peak + log(total)


def posteriors(
    emissions: np.ndarray, bounds: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Log Z [sequences], marginals [tokens, states], expected transition counts, and forward log scores.

    The marginals and the counts are the gradients of the summed log Z by `emissions` and by `transitions`.
    A sequence with no legal path has a log Z of -inf and no marginals.
    """
    log_z, marginals, counts = np.zeros(len(bounds) - 1), np.zeros(emissions.shape), np.zeros(transitions.shape)
    alpha = emissions.astype(np.float64, "C")
    _forward_backward(bounds, transitions, transitions.max(), log_z, marginals, counts, alpha)
    return log_z, marginals, counts, alpha


@kernel
def _forward_backward(
    bounds: np.ndarray,
    transitions: np.ndarray,
    shift: float,
    log_z: np.ndarray,
    marginals: np.ndarray,
    counts: np.ndarray,
    alpha: np.ndarray,
) -> None:
    """`alpha` holds the emissions at first. Only the nodes, which are the states that a token may have, take time."""
    size = edge = alpha.shape[1]
    successors, factors = _successors(transitions), np.empty((size, size))
    for source in range(size):
        for target in range(successors[source, 0], successors[source, 1]):
            factors[source, target] = exp(transitions[source, target] - shift)
    by_target = np.empty(size)

    for sequence in range(len(log_z)):
        first, last = bounds[sequence], bounds[sequence + 1] - 1
        if last < first:
            continue
        room = (last + 1 - first) * size
        states, starts = np.empty(room, np.uint64), np.empty(last + 2 - first, np.uint64)  # of each step's nodes
        leaving, arriving = np.empty(room), np.empty(room)  # each node's mass
        starts[0], peak = 0, 0.0
        for token in range(first, last + 1):
            step = token - first
            end = starts[step]
            for state in range(size):
                states[end] = state
                end += np.uint64(alpha[token, state] != -np.inf)
            starts[step + 1], base, peak = end, peak + shift, -1e300
            for node in range(starts[step], end):
                state = states[node]
                arriving[node] = by_target[state]
                if step == 0:
                    alpha[token, state] += transitions[edge, state]
                elif arriving[node] > UNDERFLOW:
                    alpha[token, state] += log(arriving[node]) + base
                else:
                    alpha[token, state] += _log_sum(alpha, token - 1, transitions, state)
                peak = max(peak, alpha[token, state])
            for target in range(size):
                by_target[target] = 0.0
            for node in range(starts[step], end):
                source = states[node]
                mass = leaving[node] = exp(alpha[token, source] - peak)
                for target in range(successors[source, 0], successors[source, 1]):
                    by_target[target] += mass * factors[source, target]
        log_z[sequence] = _log_sum(alpha, last, transitions, np.uint64(edge))
        if log_z[sequence] == -np.inf:
            continue

        # Each state hands its marginal back to its predecessors, in proportion to what they gave it.
        for token in range(last, first - 1, -1):
            step = token - first
            for node in range(starts[step], starts[step + 1]):
                source, mass, total = states[node], leaving[node], 0.0
                if token == last:
                    total = exp(alpha[last, source] + transitions[source, edge] - log_z[sequence])
                    counts[source, edge] += total
                else:
                    for target in range(successors[source, 0], successors[source, 1]):
                        flow = mass * factors[source, target] * by_target[target]
                        counts[source, target] += flow
                        total += flow
                marginals[token, source] += total
            for target in range(size):
                by_target[target] = 0.0
            for node in range(starts[step], starts[step + 1]):
                state = states[node]
                marginal = marginals[token, state]
                if step == 0:
                    counts[edge, state] += marginal
                elif arriving[node] > UNDERFLOW:
                    by_target[state] = marginal / arriving[node]
                elif marginal > 0:
                    reached = _log_sum(alpha, token - 1, transitions, state)
                    for source in range(size):
                        flow = marginal * exp(alpha[token - 1, source] + transitions[source, state] - reached)
                        marginals[token - 1, source] += flow
                        counts[source, state] += flow


def viterbi(emissions: np.ndarray, bounds: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """[tokens]: the states on each sequence's best path."""
    return near_best(emissions, bounds, transitions, 1.0)[0]  # any margin above the rounding errors would do


def near_best(
    emissions: np.ndarray, bounds: np.ndarray, transitions: np.ndarray, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    """The best path, and the emissions with -inf for each state that lies on no path within `margin` of its score."""
    path, kept = np.zeros(len(emissions), np.int64), np.full(emissions.shape, -np.inf)
    _max_product(emissions, bounds, transitions, transitions.T.copy(), margin, path, kept)
    return path, kept


@kernel
def _max_product(
    emissions: np.ndarray,
    bounds: np.ndarray,
    transitions: np.ndarray,
    transposed: np.ndarray,
    margin: float,
    path: np.ndarray,
    best: np.ndarray,
) -> None:
    """`best` holds the score of the best path into each state, until the way back puts the kept emissions there.

    The loops use `np.fmax`, as `max` would vectorise into masked stores, which take three times as long.
    """
    size = edge = emissions.shape[1]
    successors, advantages = _successors(transitions), np.empty(size)
    for source in range(size):  # the most that it can gain on state 0 in a step. If it is further behind, it is skipped
        advantage = -np.inf
        for target in range(successors[source, 0], successors[source, 1]):
            advantage = np.fmax(advantage, transitions[source, target] - transitions[0, target])
        advantages[source] = advantage
    through, onward = np.empty(size), np.empty(size)  # the best scores to the end, from a token and the one before

    for sequence in range(len(bounds) - 1):
        first, last = bounds[sequence], bounds[sequence + 1] - 1
        for token in range(first, last + 1):
            if token == first:
                for state in range(size):
                    best[token, state] = transitions[edge, state]
            else:
                for source in range(size):
                    score = best[token - 1, source]
                    if score + advantages[source] >= best[token - 1, 0]:
                        for target in range(successors[source, 0], successors[source, 1]):
                            best[token, target] = np.fmax(best[token, target], score + transitions[source, target])
            for state in range(size):
                best[token, state] += emissions[token, state]

        # Finding one predecessor a token again is cheaper than recording every state's.
        following, least = edge, -np.inf
        for state in range(size if first <= last else 0):
            onward[state] = transposed[edge, state]
            least = max(least, best[last, state] + onward[state] - margin)
        for token in range(last, first - 1, -1):
            top = -np.inf
            for state in range(size):
                through[state], onward[state] = onward[state], -np.inf
            for state in range(size):
                score, best[token, state] = best[token, state], -np.inf
                if score + through[state] > least:
                    best[token, state] = emissions[token, state]
                    if score + transposed[following, state] > top:
                        top, path[token] = score + transposed[following, state], state
                    rest = emissions[token, state] + through[state]
                    for source in range(size):
                        onward[source] = np.fmax(onward[source], transposed[state, source] + rest)
            following = path[token]


@kernel
def n_best(emissions: np.ndarray, transitions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The best legal paths [at most count, tokens] of one sequence, and their scores, best first."""
    length, edge = emissions.shape
    scores = np.full((edge + 1, count), -np.inf)  # of the best paths into each state, best first
    scores[edge, 0] = 0.0
    origins = np.zeros((length + 1, edge + 1, count), np.int32)  # source * count + rank
    for token in range(length + 1):
        previous, scores = scores, np.full((edge + 1, count), -np.inf)
        for target in range(edge) if token < length else range(edge, edge + 1):
            emitted = emissions[token, target] if token < length else 0.0
            taken = np.zeros(edge + 1, np.int64)
            for rank in range(count):  # merge the sources' sorted lists
                chosen = 0
                for source in range(edge + 1):
                    score = previous[source, taken[source]] + transitions[source, target] + emitted
                    if score > scores[target, rank]:
                        scores[target, rank], chosen = score, source
                origins[token, target, rank] = chosen * count + taken[chosen]
                taken[chosen] += 1
    found = (scores[edge] > -np.inf).sum()
    paths = np.empty((found, length), np.int64)
    for path in range(found):
        state, rank = edge, path
        for token in range(length, 0, -1):
            state, rank = divmod(origins[token, state, rank], count)
            paths[path, token - 1] = state
    return paths, scores[edge, :found]


@kernel
def path_spans(path: np.ndarray, bounds: np.ndarray, joins: np.ndarray) -> np.ndarray:
    """[spans, 3]: sequence, first token and end token. State 0 is outside, and `joins` is that of `States`."""
    spans, found = np.empty((len(path), 3), np.int64), 0
    for sequence in range(len(bounds) - 1):
        for token in range(bounds[sequence], bounds[sequence + 1]):
            if token > bounds[sequence] and joins[path[token - 1], path[token]]:
                spans[found - 1, 2] = token + 1
            elif path[token] != 0:
                spans[found, 0], spans[found, 1], spans[found, 2] = sequence, token, token + 1
                found += 1
    return spans[:found]


@kernel
def span_probabilities(
    spans: np.ndarray,
    path: np.ndarray,
    emissions: np.ndarray,
    bounds: np.ndarray,
    transitions: np.ndarray,
    joins: np.ndarray,
    marginals: np.ndarray,
    alpha: np.ndarray,
) -> np.ndarray:
    """For each of `path_spans`, the total probability of the paths that hold exactly that span with that type."""
    probabilities = np.empty(len(spans))
    for span in range(len(spans)):
        sequence, first, last = spans[span, 0], spans[span, 1], spans[span, 2] - 1
        score = alpha[first, path[first]]
        for token in range(first + 1, last + 1):
            score += transitions[path[token - 1], path[token]] + emissions[token, path[token]]
        probability = marginals[last, path[last]] * exp(score - alpha[last, path[last]]) if score > -np.inf else 0.0
        if last + 1 < bounds[sequence + 1]:  # a lone B of B-I-E-O is also the start of longer spans
            for state in range(emissions.shape[1]):
                if joins[path[last], state] and marginals[last + 1, state] > 0:
                    longer = score + transitions[path[last], state] + emissions[last + 1, state]
                    probability -= marginals[last + 1, state] * exp(longer - alpha[last + 1, state])
        probabilities[span] = min(max(probability, 0.0), 1.0)
    return probabilities
