"""The linear-chain CRF, compiled: log Z, marginals, Viterbi, n-best and span probabilities.

A batch is flat. `emissions` is [tokens, states], and sequence b is its rows `bounds[b]:bounds[b + 1]`.
`transitions` is [states + 1, states + 1] in float64, from row to column; the last row scores the first state of a
sequence and the last column its last. A score of -inf, in either array, forbids.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from .kernels import kernel, kernel_part

# Sums run in probability space, where they are fast. One that falls below this is redone in log space.
UNDERFLOW = 1e-200


class Nodes(NamedTuple):
    """The states that each token may have. With many types they are few, and only they take time and memory."""

    starts: np.ndarray  # [tokens + 1]: where each token's nodes start
    states: np.ndarray  # [nodes]
    emissions: np.ndarray  # [nodes]

    @classmethod
    def of(cls, emissions: np.ndarray) -> "Nodes":
        allowed = emissions != -np.inf
        states = np.broadcast_to(np.arange(emissions.shape[1], dtype=np.uint64), allowed.shape)[allowed]
        starts = np.append(0, allowed.sum(1).cumsum()).astype(np.uint64)
        return cls(starts, states, emissions[allowed].astype(np.float64, copy=False))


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
def _log_sum(nodes: Nodes, alpha: np.ndarray, token: int, transitions: np.ndarray, target: int) -> float:
    """The log of the total score with which the paths up to `token` go on to `target`, exactly."""
    peak, total = -np.inf, 0.0
    for node in range(nodes.starts[token], nodes.starts[token + 1]):
        score = alpha[node] + transitions[nodes.states[node], target]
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
    marginals, alpha, allowed = np.zeros(emissions.shape), np.full(emissions.shape, -np.inf), emissions != -np.inf
    log_z, marginals[allowed], counts, alpha[allowed] = node_posteriors(Nodes.of(emissions), bounds, transitions)
    return log_z, marginals, counts, alpha


def node_posteriors(
    nodes: Nodes, bounds: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """As `posteriors`, with a marginal and a forward score for each node."""
    log_z, marginals, counts = np.zeros(len(bounds) - 1), np.zeros(len(nodes.states)), np.zeros(transitions.shape)
    alpha = nodes.emissions.copy()
    _forward_backward(nodes, bounds, transitions, transitions.max(), log_z, marginals, counts, alpha)
    return log_z, marginals, counts, alpha


@kernel
def _forward_backward(
    nodes: Nodes,
    bounds: np.ndarray,
    transitions: np.ndarray,
    shift: float,
    log_z: np.ndarray,
    marginals: np.ndarray,
    counts: np.ndarray,
    alpha: np.ndarray,
) -> None:
    """`alpha` holds the emissions at first."""
    size = edge = len(transitions) - 1
    successors, factors = _successors(transitions), np.empty((size, size))
    for source in range(size):
        for target in range(successors[source, 0], successors[source, 1]):
            factors[source, target] = exp(transitions[source, target] - shift)
    starts, states, by_target = nodes.starts, nodes.states, np.empty(size)
    leaving, arriving = np.empty(len(states)), np.empty(len(states))  # each node's mass

    for sequence in range(len(log_z)):
        first, last, peak = bounds[sequence], bounds[sequence + 1] - 1, 0.0
        if last < first:
            continue
        for token in range(first, last + 1):
            base, peak = peak + shift, -1e300
            for node in range(starts[token], starts[token + 1]):
                state = states[node]
                arriving[node] = by_target[state]
                if token == first:
                    alpha[node] += transitions[edge, state]
                elif arriving[node] > UNDERFLOW:
                    alpha[node] += log(arriving[node]) + base
                else:
                    alpha[node] += _log_sum(nodes, alpha, token - 1, transitions, state)
                peak = max(peak, alpha[node])
            for target in range(size):
                by_target[target] = 0.0
            for node in range(starts[token], starts[token + 1]):
                source = states[node]
                mass = leaving[node] = exp(alpha[node] - peak)
                for target in range(successors[source, 0], successors[source, 1]):
                    by_target[target] += mass * factors[source, target]
        log_z[sequence] = _log_sum(nodes, alpha, last, transitions, np.uint64(edge))
        if log_z[sequence] == -np.inf:
            continue

        # Each state hands its marginal back to its predecessors, in proportion to what they gave it.
        for token in range(last, first - 1, -1):
            for node in range(starts[token], starts[token + 1]):
                source, mass, total = states[node], leaving[node], 0.0
                if token == last:
                    total = exp(alpha[node] + transitions[source, edge] - log_z[sequence])
                    counts[source, edge] += total
                else:
                    for target in range(successors[source, 0], successors[source, 1]):
                        flow = mass * factors[source, target] * by_target[target]
                        counts[source, target] += flow
                        total += flow
                marginals[node] += total
            for target in range(size):
                by_target[target] = 0.0
            for node in range(starts[token], starts[token + 1]):
                state, marginal = states[node], marginals[node]
                if token == first:
                    counts[edge, state] += marginal
                elif arriving[node] > UNDERFLOW:
                    by_target[state] = marginal / arriving[node]
                elif marginal > 0:
                    reached = _log_sum(nodes, alpha, token - 1, transitions, state)
                    for before in range(starts[token - 1], starts[token]):
                        flow = marginal * exp(alpha[before] + transitions[states[before], state] - reached)
                        marginals[before] += flow
                        counts[states[before], state] += flow


def viterbi(emissions: np.ndarray, bounds: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """[tokens]: the states on each sequence's best path."""
    return near_best(emissions, bounds, transitions, 1.0)[0]  # any margin above the rounding errors would do


def near_best(
    emissions: np.ndarray, bounds: np.ndarray, transitions: np.ndarray, margin: float
) -> tuple[np.ndarray, Nodes]:
    """The best path, and the nodes that lie on a path within `margin` of its score."""
    path = np.zeros(len(emissions), np.int64)
    room = Nodes(np.empty(len(path) + 1, np.uint64), np.empty(emissions.size, np.uint64), np.empty(emissions.size))
    first = _max_product(emissions, bounds, transitions, transitions.T.copy(), margin, path, room)
    return path, Nodes(room.starts - first, room.states[first:], room.emissions[first:])


@kernel
def _max_product(
    emissions: np.ndarray,
    bounds: np.ndarray,
    transitions: np.ndarray,
    transposed: np.ndarray,
    margin: float,
    path: np.ndarray,
    room: Nodes,
) -> int:
    """Fill `room` from its end, as the nodes are found on the way back, and return where they start.

    The loops use `np.fmax`, as `max` would vectorise into masked stores, which take three times as long.
    """
    size = edge = emissions.shape[1]
    successors, predecessors, advantages = _successors(transitions), _successors(transposed), np.empty(size)
    for source in range(size):  # the most that it can gain on state 0 in a step. If it is further behind, it is skipped
        advantage = -np.inf
        for target in range(successors[source, 0], successors[source, 1]):
            advantage = np.fmax(advantage, transitions[source, target] - transitions[0, target])
        advantages[source] = advantage
    through, onward = np.empty(size), np.empty(size)  # the best scores to the end, from a token and the one before
    best = np.empty(emissions.shape)  # into each state of one sequence, so that its first rows stay in the cache
    node = room.starts[len(path)] = len(room.states)

    for sequence in range(len(bounds) - 2, -1, -1):
        first, length = bounds[sequence], bounds[sequence + 1] - bounds[sequence]
        for step in range(length):
            for state in range(size):
                best[step, state] = -np.inf if step else transitions[edge, state]
            for source in range(size if step else 0):
                score = best[step - 1, source]
                if score + advantages[source] >= best[step - 1, 0]:
                    for target in range(successors[source, 0], successors[source, 1]):
                        best[step, target] = np.fmax(best[step, target], score + transitions[source, target])
            for state in range(size):
                best[step, state] += emissions[first + step, state]

        # Finding one predecessor a token again is cheaper than recording every state's.
        following, least = edge, -np.inf
        for state in range(size if length else 0):
            onward[state] = transposed[edge, state]
            least = max(least, best[length - 1, state] + onward[state] - margin)
        for token in range(first + length - 1, first - 1, -1):
            top = -np.inf
            for state in range(size):
                through[state], onward[state] = onward[state], -np.inf
            for state in range(size):
                score = best[token - first, state]
                if score + through[state] > least:
                    node -= 1
                    room.states[node], room.emissions[node] = state, emissions[token, state]
                    if score + transposed[following, state] > top:
                        top, path[token] = score + transposed[following, state], state
                    rest = emissions[token, state] + through[state]
                    for source in range(predecessors[state, 0], predecessors[state, 1]):
                        onward[source] = np.fmax(onward[source], transposed[state, source] + rest)
            following, room.starts[token] = path[token], node
    return node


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
    nodes: Nodes,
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
        score = probability = 0.0
        for token in range(first, last + 1):
            before, score, probability = score, -np.inf, 0.0  # where the path leaves the nodes
            for node in range(nodes.starts[token], nodes.starts[token + 1]):
                if nodes.states[node] == path[token] and marginals[node] > 0:
                    step = transitions[path[token - 1], path[token]] + nodes.emissions[node]
                    score = alpha[node] if token == first else before + step
                    probability = marginals[node] * exp(score - alpha[node])
        if last + 1 < bounds[sequence + 1]:  # a lone B of B-I-E-O is also the start of longer spans
            for node in range(nodes.starts[last + 1], nodes.starts[last + 2]):
                if joins[path[last], nodes.states[node]] and marginals[node] > 0:
                    longer = score + transitions[path[last], nodes.states[node]] + nodes.emissions[node]
                    probability -= marginals[node] * exp(longer - alpha[node])
        probabilities[span] = min(max(probability, 0.0), 1.0)
    return probabilities
