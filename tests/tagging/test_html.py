import itertools
import json
import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wc_lstm_hf.models.schemes import Span, bio_labels, tags_to_spans
from wc_lstm_hf.tagging.html import find_mistakes, render_errors, render_fragment, render_page

MARKUP = "\"'></mark></option><img src=x onerror=document.title=1><script>document.title=2</script>&amp;{{7*7}}"
TEXT = "王芳在杭州市见李明和蓝杉公司的人"
SPANS = st.lists(st.sampled_from(bio_labels("AB")), max_size=10).map(tags_to_spans)


def scored(*spans):
    return dict.fromkeys(map(Span._make, spans), 0.5)


class Reader(HTMLParser):
    """The text and the spans of each passage, recovered from the markup."""

    def __init__(self, html):
        super().__init__()
        self.passages, self.open_marks, self.tags, self.inside = [], [], set(), False
        self.feed("".join(html))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "div":
            self.passages.append(["", set()])
            self.inside = True
        elif tag == "mark":
            self.open_marks.append((len(self.passages[-1][0]), dict(attributes)["data-type"]))

    def handle_endtag(self, tag):
        self.inside &= tag != "div"
        if tag == "mark":
            start, label = self.open_marks.pop()
            self.passages[-1][1].add(Span(start, len(self.passages[-1][0]), label))

    def handle_data(self, data):
        if self.inside:
            self.passages[-1][0] += data


@given(st.text("中😀 \n<>&\"'", min_size=10, max_size=12), SPANS, st.booleans())
def test_text_and_spans_can_be_read_back(text, spans, nested):
    spans = [*spans, Span(0, 10, "PP")] if nested else spans
    assert Reader(render_fragment(text, scored(*spans))).passages == [[text, set(spans)]]


def test_markup_in_a_text_or_a_label_stays_text():
    span = Span(1, 40, MARKUP)
    for html in (
        render_fragment(MARKUP, scored(span)),
        render_page([(MARKUP, scored(span))]),
        render_errors([(MARKUP, [span], scored(Span(40, 90, MARKUP)))], summary=MARKUP),
    ):
        html = "".join(html)
        reader = Reader(html)
        assert reader.passages[0] == [MARKUP, {span}]
        assert "img" not in reader.tags and "<script>document" not in html


def test_a_page_streams():
    endless = itertools.repeat((TEXT, scored(Span(0, 2, "PER"))))
    assert len(Reader(itertools.islice(render_page(endless), 100)).passages) > 10


@pytest.mark.parametrize("spans", [[(0, 3, "A"), (2, 5, "B")], [(0, 99, "A")], [(2, 2, "A")]])
def test_impossible_spans_are_refused(spans):
    with pytest.raises(ValueError, match="cannot be shown"):
        render_fragment(TEXT, scored(*spans))


def test_kinds_of_mistake():
    gold = [Span(0, 2, "A"), Span(2, 4, "A"), Span(4, 6, "A"), Span(6, 8, "A"), Span(8, 9, "A")]
    predicted = [Span(0, 2, "A"), Span(2, 4, "B"), Span(4, 5, "A"), Span(7, 8, "B"), Span(9, 10, "B")]
    kinds = [mistake.kind for mistake in find_mistakes(gold, predicted)]
    assert kinds == ["wrong type", "wrong boundary", "wrong boundary and type", "missed", "spurious"]


@given(SPANS, SPANS)
def test_mistakes_cover_exactly_the_spans_that_differ(gold, predicted):
    mistakes = find_mistakes(gold, predicted)
    assert {mistake.gold for mistake in mistakes} - {None} == set(gold) - set(predicted)
    assert {mistake.predicted for mistake in mistakes} - {None} == set(predicted) - set(gold)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_filters_in_a_browser(tmp_path):
    wang, city, li = Span(0, 2, "PER"), Span(3, 6, "LOC"), Span(7, 9, "PER")
    results = [
        (TEXT, [wang, city], scored(Span(3, 5, "LOC"))),
        (TEXT, [wang], scored(wang)),
        (TEXT, [city, li], scored(Span(7, 9, MARKUP))),
    ]
    expected = [
        ["", "", ["1 missed", "1 wrong boundary", "3 missed", "3 wrong type"]],
        ["PER", "", ["1 missed", "3 wrong type"]],
        ["", "missed", ["1 missed", "3 missed"]],
        ["LOC", "missed", ["3 missed"]],
        [MARKUP, "", ["3 wrong type"]],
        [MARKUP, "missed", []],
    ]
    choices = json.dumps([row[:2] for row in expected]).replace("<", r"\u003c")
    user = """<script>
        document.body.dataset.seen = JSON.stringify(CHOICES.map(values => {
            document.querySelectorAll("select").forEach((select, i) => {
                select.value = values[i];
                select.dispatchEvent(new Event("change", {bubbles: true}));
            });
            const visible = [...document.querySelectorAll("li")].filter(item => item.checkVisibility());
            return [...values, visible.map(item => item.closest("tr").cells[0].innerText + " " + item.dataset.kind)];
        }));
    </script>"""
    page = tmp_path / "errors.html"
    page.write_text("".join(render_errors(results, summary="")) + user.replace("CHOICES", choices), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update" + (" --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else "")
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    assert json.loads(unescape(re.search('data-seen="(.*?)"', dom)[1])) == expected
    assert "<title>Errors</title>" in dom  # the label's scripts did not run
