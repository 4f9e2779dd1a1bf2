"""docs/api.md and the package agree."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import wc_lstm_hf

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
FIRST_CELLS = "".join(re.findall(r"(?m)^\| `[^|]*", PAGE))
LISTED = dict(re.findall(r"`([\w.]+)(?:\((.*?)\))?`", FIRST_CELLS))


def test_the_page_lists_exactly_the_roots_names():
    assert {name for name in LISTED if "." not in name} == set(wc_lstm_hf.__all__)


@pytest.mark.parametrize("name", LISTED)
def test_a_listed_name_has_the_listed_arguments_in_that_order(name):
    found = pkgutil.resolve_name(f"wc_lstm_hf.{name}")
    if shown := re.findall(r"\w+", LISTED[name]):
        assert [argument for argument in inspect.signature(found).parameters if argument in shown] == shown
