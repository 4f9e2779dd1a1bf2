"""The compiled CRF against enumeration of every path."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from wc_lstm_hf.models import crf_kernels
from wc_lstm_hf.models.crf import CRF
from wc_lstm_hf.models.schemes import spans_to_tags, tags_to_spans
from wc_lstm_hf.models.states import States, types_of

STATES = [States(["A"]), States(["A", "B"]), States(["P"], "bieo"), States(["P"], "bieo", constrained=False)]


@st.composite
def problems(draw):
    states, length = draw(st.sampled_from(STATES)), draw(st.integers(1, 4))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    emissions = random.normal(size=(length, len(states))) * draw(st.sampled_from([1, 30, 1e3, 1e5]))
    transitions = random.normal(size=states.legal.shape) * draw(st.sampled_from([1, 1e3]))
    emissions[:, 1:][random.random((length, len(states) - 1)) < draw(st.sampled_from([0, 0.3]))] = -np.inf
    return states, emissions, np.where(states.legal, transitions, -np.inf)


def enumerate_paths(emissions, transitions):
    length, edge = emissions.shape
    paths = np.array(list(itertools.product(range(edge), repeat=length)))
    framed = np.pad(paths, [(0, 0), (1, 1)], constant_values=edge)
    scores = emissions[np.arange(length), paths].sum(1) + transitions[framed[:, :-1], framed[:, 1:]].sum(1)
    order = np.argsort(-scores)[: np.isfinite(scores).sum()]
    return framed[order], scores[order]


@given(problems())
def test_posteriors_match_enumeration(problem):
    _, emissions, transitions = problem
    framed, scores = enumerate_paths(emissions, transitions)
    marginals, counts = np.zeros(emissions.shape), np.zeros(transitions.shape)
    for path, probability in zip(framed, np.exp(scores - logsumexp(scores)), strict=True):
        marginals[np.arange(len(emissions)), path[1:-1]] += probability
        np.add.at(counts, (path[:-1], path[1:]), probability)
    actual = crf_kernels.posteriors(emissions, np.array([0, len(emissions)]), transitions)
    assert actual[0][0] == pytest.approx(logsumexp(scores))
    np.testing.assert_allclose(actual[1], marginals, atol=1e-8)
    np.testing.assert_allclose(actual[2], counts, atol=1e-8)


@given(problems(), st.booleans())
def test_the_loss_with_a_teacher_is_the_divergence_from_its_paths(problem, has_labels):
    """The second sentence has no teacher, and keeps the loss of its labels: none, or all outside."""
    states, taught, transitions = problem
    taught, crf = taught / np.abs(taught[:, 0]).max(), CRF(states).double()
    crf.transitions.data = torch.tensor(np.where(states.legal, np.tanh(transitions), 0))
    transitions = crf.legal_transitions().detach().numpy()
    emissions = torch.tensor(np.random.default_rng(0).normal(size=(2, *taught.shape)), requires_grad=True)
    mask, allowed = torch.ones(emissions.shape[:2], dtype=torch.bool), np.ones((2, *taught.shape), bool)
    allowed[1, :, 1:] = not has_labels
    teacher = torch.tensor(np.stack([taught, taught * np.nan]))

    def loss(emissions):
        return crf.negative_log_likelihood(emissions, mask, np.concatenate(allowed), teacher)

    def log_probabilities(rows):
        framed, scores = enumerate_paths(rows, transitions)
        return dict(zip(map(tuple, framed), scores - logsumexp(scores), strict=True))

    theirs, ours = log_probabilities(taught), log_probabilities(emissions[0].detach().numpy())
    divergence = sum(np.exp(value) * (value - ours[path]) for path, value in theirs.items())
    own = crf.negative_log_likelihood(emissions[1:], mask[1:], allowed[1])
    assert loss(emissions).item() == pytest.approx(divergence + own.item())
    assert torch.autograd.gradcheck(loss, emissions, fast_mode=True)


@given(problems())
def test_viterbi_and_n_best_match_enumeration(problem):
    _, emissions, transitions = problem
    framed, scores = enumerate_paths(emissions, transitions)
    assert crf_kernels.viterbi(emissions, np.array([0, len(emissions)]), transitions).tolist() == [*framed[0, 1:-1]]
    paths, path_scores = crf_kernels.n_best(emissions, transitions, 5)
    assert paths.tolist() == framed[:5, 1:-1].tolist()
    np.testing.assert_allclose(path_scores, scores[:5])


@given(problems(), st.sampled_from([0.5, 3, 50, np.inf]))
def test_near_best_keeps_the_states_of_the_paths_within_the_margin(problem, margin):
    _, emissions, transitions = problem
    framed, scores = enumerate_paths(emissions, transitions)
    near, expected = (np.arange(len(emissions)), framed[scores > scores[0] - margin, 1:-1]), emissions - np.inf
    expected[near] = emissions[near]
    bounds = np.array([0, 0, 1, 1, 2]) * len(emissions)  # twice, among empty sequences
    path, kept = crf_kernels.near_best(np.tile(emissions, (2, 1)), bounds, transitions, margin)
    assert path.tolist() == [*framed[0, 1:-1]] * 2
    dense = np.full((2 * len(emissions), emissions.shape[1]), -np.inf)
    dense[np.repeat(np.arange(len(dense)), np.diff(kept.starts).astype(int)), kept.states] = kept.emissions
    np.testing.assert_array_equal(dense, np.tile(expected, (2, 1)))


def test_a_span_through_a_forbidden_state_has_no_probability():
    states, bounds, path = States(["A"]), np.array([0, 2]), np.array([1, 4])
    chain = crf_kernels.Nodes.of(np.array([[0, 0, 0, 0, -np.inf]] * 2)), bounds, np.where(states.legal, 0.0, -np.inf)
    _, marginals, _, alpha = crf_kernels.node_posteriors(*chain)
    spans = crf_kernels.path_spans(path, bounds, states.joins)
    assert crf_kernels.span_probabilities(spans, path, *chain, states.joins, marginals, alpha).tolist() == [0]


@given(problems().filter(lambda problem: not problem[0].legal.all()), st.integers(0, 5))
def test_span_probabilities_match_enumeration(problem, rank):
    states, emissions, transitions = problem
    framed, scores = enumerate_paths(emissions, transitions)
    expected = Counter()
    for path, probability in zip(framed, np.exp(scores - logsumexp(scores)), strict=True):
        expected.update(dict.fromkeys(tags_to_spans(states.names[state] for state in path[1:-1]), probability))
    path, bounds = framed[rank % len(framed), 1:-1], np.array([0, len(emissions)])
    chain = crf_kernels.Nodes.of(emissions), bounds, transitions
    _, marginals, _, alpha = crf_kernels.node_posteriors(*chain)
    spans = crf_kernels.path_spans(path, bounds, states.joins)
    actual = crf_kernels.span_probabilities(spans, path, *chain, states.joins, marginals, alpha)
    named = tags_to_spans(states.names[state] for state in path)
    assert spans[:, 1:].tolist() == [[span.start, span.end] for span in named]
    np.testing.assert_allclose(actual, [expected[span] for span in named], atol=1e-8)


@pytest.mark.parametrize("scheme", ["bmes", "bieo"])
def test_the_legal_paths_are_the_well_formed_tag_sequences(scheme):
    states = States(["A", "B"], scheme)
    framed, _ = enumerate_paths(np.zeros((4, len(states))), np.where(states.legal, 0.0, -np.inf))
    legal = {tuple(states.names[state] for state in path[1:-1]) for path in framed}
    every = itertools.product(states.names, repeat=4)
    assert legal == {tags for tags in every if tuple(spans_to_tags(tags_to_spans(tags), 4, scheme)) == tags}


def test_gradients_with_padding_and_unknown_labels():
    torch.manual_seed(0)
    crf = CRF(States(["A", "B"])).double()
    torch.nn.init.normal_(crf.transitions)
    mask = torch.tensor([[1, 1, 1, 1], [0, 1, 1, 0], [0, 0, 0, 0]]).bool()
    allowed = crf.states.of_labels(["B-A", "I-A", "O", "O", "O", "B-B"])
    allowed[2] = True
    emissions = torch.randn(3, 4, 9, dtype=torch.float64, requires_grad=True)
    loss = lambda scores, _: crf.negative_log_likelihood(scores, mask, allowed)  # noqa: E731
    assert torch.autograd.gradcheck(loss, (emissions, crf.transitions))


@pytest.mark.parametrize("scale", [1, 1e4])
def test_a_hundred_thousand_characters(scale):
    states, random = States(["A"]), np.random.default_rng(0)
    emissions, bounds = random.normal(size=(100_000, 5)) * scale, np.array([0, 100_000])
    transitions = np.where(states.legal, random.normal(size=(6, 6)), -np.inf)
    alpha = transitions[-1, :-1] + emissions[0]
    for row in emissions[1:]:
        alpha = np.logaddexp.reduce(alpha[:, None] + transitions[:-1, :-1]) + row
    log_z, marginals, _, _ = crf_kernels.posteriors(emissions, bounds, transitions)
    assert log_z[0] == pytest.approx(logsumexp(alpha + transitions[:-1, -1]), rel=1e-10)
    np.testing.assert_allclose(marginals.sum(1), 1, atol=1e-4)
    path = crf_kernels.viterbi(emissions, bounds, transitions)
    assert states.legal[path[:-1], path[1:]].all()


def test_an_illegal_gold_sequence_is_an_error():
    crf = CRF(States(["A"]))
    with pytest.raises(ValueError, match=r"row 0 .* not a legal sequence"):
        crf.negative_log_likelihood(torch.zeros(1, 2, 5), torch.ones(1, 2).bool(), crf.states.of_labels(["O", "I-A"]))


@pytest.mark.parametrize("labels", [["LABEL_0", "LABEL_1"], ["O", "B-A", "M-A"], ["B-A", "I-A"], ["O", "I-A"]])
def test_labels_that_are_not_bio_are_refused(labels):
    with pytest.raises(ValueError, match="BIO labels"):
        types_of(labels)
