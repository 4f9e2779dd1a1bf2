import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from wc_lstm_hf.tagging import batching
from wc_lstm_hf.tagging.batching import CHARACTERS_AT_ONCE, chunk_arrivals, map_batches


@pytest.fixture
def pool_sizes(monkeypatch):
    sizes = []
    monkeypatch.setattr(batching, "ThreadPoolExecutor", lambda size: sizes.append(size) or ThreadPoolExecutor(2))
    return sizes


def test_the_characters_in_all_threads_are_bounded(pool_sizes):
    assert map_batches(list, [1000, 30] * 500, 1500, threads=1000) == list(range(1000))
    assert pool_sizes == [CHARACTERS_AT_ONCE // 4000]


def test_the_default_is_the_cores_that_the_process_may_use(pool_sizes, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    map_batches(list, [30] * 500, 1500, threads=None)
    assert pool_sizes == [3]


def test_what_has_arrived_does_not_wait_for_more_or_vanish_with_an_error():
    answered = threading.Event()

    def lines():
        yield "first"
        assert answered.wait(60)
        yield "second"
        raise ValueError("bad bytes")

    chunks = chunk_arrivals(lines())
    assert next(chunks) == ["first"]
    answered.set()
    assert next(chunks) == ["second"]
    with pytest.raises(ValueError, match="bad bytes"):
        next(chunks)


def test_fast_input_comes_in_order_and_in_bounded_chunks():
    lines = [f"{number:09}" for number in range(5000)]
    chunks = list(chunk_arrivals(lines, 1000))
    assert list(itertools.chain(*chunks)) == lines
    assert max(map(len, chunks)) == 100
