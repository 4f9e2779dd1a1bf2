"""The linear-chain CRF, compiled: log Z, marginals, Viterbi, n-best and span probabilities.

A batch is flat. `emissions` is [tokens, states], and sequence b is its rows `bounds[b]:bounds[b + 1]`.
`transitions` is [states + 1, states + 1] in float64, from row to column; the last row scores the first state of a
sequence and the last column its last. A score of -inf, in either array, forbids.
"""

import numpy as np

from .kernels import kernel

# Sums run in probability space, where they are fast. One that falls below this is redone in log space.
UNDERFLOW = 1e-200


@kernel
def _successors(transitions: np.ndarray) -> np.ndarray:
    """[states, 2]: the range that holds each state's legal successors. Unsigned, so that loops over it vectorise."""
    size = len(transitions) - 1
    ranges = np.zeros((size, 2), np.uint64)
    for source in range(size):
        for target in range(size):
            if transitions[source, target] > -np.inf:
                if ranges[source, 1] == 0:
                    ranges[source, 0] = target
                ranges[source, 1] = target + 1
    return ranges


@kernel
def _log_sum(alpha: np.ndarray, transitions: np.ndarray, target: int) -> float:
    """The log of the total score with which the paths summed in `alpha` reach `target`, exactly."""
    peak, total = -np.inf, 0.0
    for source in range(len(alpha)):
        peak = max(peak, alpha[source] + transitions[source, target])
    for source in range(len(alpha)):
        if alpha[source] + transitions[source, target] > -np.inf:
            total += np.exp(alpha[source] + transitions[source, target] - peak)
    return peak + np.log(total)


@kernel
def posteriors(
    emissions: np.ndarray, bounds: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Log Z [sequences], marginals [tokens, states], expected transition counts, and forward log scores.

    The marginals and the counts are the gradients of the summed log Z by `emissions` and by `transitions`.
    A sequence with no legal path has a log Z of -inf and no marginals.
    """
    size = edge = emissions.shape[1]
    successors = _successors(transitions)
    shift = transitions.max()
    factors = np.exp(transitions - shift)
    log_z = np.zeros(len(bounds) - 1)
    alpha, marginals = np.empty(emissions.shape), np.zeros(emissions.shape)
    counts = np.zeros(transitions.shape)
    longest = 0
    for sequence in range(len(log_z)):
        longest = max(longest, bounds[sequence + 1] - bounds[sequence])
    leaving, arriving = np.empty((longest, size)), np.empty((longest, size))  # a step's mass, by source and target
    share = np.empty(size)

    for sequence in range(len(log_z)):
        first, last = bounds[sequence], bounds[sequence + 1] - 1
        if last < first:
            continue
        for state in range(size):
            alpha[first, state] = transitions[edge, state] + emissions[first, state]
        for token in range(first + 1, last + 1):
            step, peak = token - first, -1e300
            for state in range(size):
                peak = max(peak, alpha[token - 1, state])
                arriving[step, state] = 0.0
            for source in range(size):
                mass = np.exp(alpha[token - 1, source] - peak) if alpha[token - 1, source] > -np.inf else 0.0
                leaving[step, source] = mass
                if mass > 0:
                    for target in range(successors[source, 0], successors[source, 1]):
                        arriving[step, target] += mass * factors[source, target]
            for state in range(size):
                alpha[token, state] = emissions[token, state]
                if emissions[token, state] == -np.inf:
                    continue
                if arriving[step, state] > UNDERFLOW:
                    alpha[token, state] += np.log(arriving[step, state]) + peak + shift
                else:
                    alpha[token, state] += _log_sum(alpha[token - 1], transitions, state)
        log_z[sequence] = _log_sum(alpha[last], transitions, edge)
        if log_z[sequence] == -np.inf:
            continue

        # Each state hands its marginal back to its predecessors, in proportion to what they gave it.
        for state in range(size):
            marginals[last, state] = np.exp(alpha[last, state] + transitions[state, edge] - log_z[sequence])
            counts[state, edge] += marginals[last, state]
        for token in range(last, first, -1):
            step = token - first
            for state in range(size):
                share[state] = 0.0
                if arriving[step, state] > UNDERFLOW:
                    share[state] = marginals[token, state] / arriving[step, state]
                elif marginals[token, state] > 0:
                    reached = _log_sum(alpha[token - 1], transitions, state)
                    for source in range(size):
                        part = np.exp(alpha[token - 1, source] + transitions[source, state] - reached)
                        marginals[token - 1, source] += part * marginals[token, state]
                        counts[source, state] += part * marginals[token, state]
            for source in range(size):
                mass, total = leaving[step, source], 0.0
                if mass > 0:
                    for target in range(successors[source, 0], successors[source, 1]):
                        flow = mass * factors[source, target] * share[target]
                        counts[source, target] += flow
                        total += flow
                marginals[token - 1, source] += total
        for state in range(size):
            counts[edge, state] += marginals[first, state]
    return log_z, marginals, counts, alpha


@kernel
def viterbi(emissions: np.ndarray, bounds: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """[tokens]: the states on each sequence's best path."""
    size = edge = emissions.shape[1]
    successors = _successors(transitions)
    best = np.full(emissions.shape, -np.inf)
    path = np.zeros(len(emissions), np.int64)
    for sequence in range(len(bounds) - 1):
        first, end = bounds[sequence], bounds[sequence + 1]
        for token in range(first, end):
            if token == first:
                for state in range(size):
                    best[token, state] = transitions[edge, state]
            else:
                for source in range(size):
                    score = best[token - 1, source]
                    for target in range(successors[source, 0], successors[source, 1]):
                        best[token, target] = max(best[token, target], score + transitions[source, target])
            for state in range(size):
                best[token, state] += emissions[token, state]
        # Finding one predecessor a token again is cheaper than recording every state's.
        following = edge
        for token in range(end - 1, first - 1, -1):
            top = -np.inf
            for state in range(size):
                if best[token, state] + transitions[state, following] > top:
                    top, path[token] = best[token, state] + transitions[state, following], state
            following = path[token]
    return path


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
    spans, found = np.empty((np.count_nonzero(path), 3), np.int64), 0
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
        probability = marginals[last, path[last]] * np.exp(score - alpha[last, path[last]])
        if last + 1 < bounds[sequence + 1]:  # a lone B of B-I-E-O is also the start of longer spans
            for state in range(emissions.shape[1]):
                if joins[path[last], state] and marginals[last + 1, state] > 0:
                    longer = score + transitions[path[last], state] + emissions[last + 1, state]
                    probability -= marginals[last + 1, state] * np.exp(longer - alpha[last + 1, state])
        probabilities[span] = min(max(probability, 0.0), 1.0)
    return probabilities
