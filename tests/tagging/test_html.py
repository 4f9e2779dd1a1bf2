import itertools
import json
import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wc_lstm_hf.models.schemes import Span, bio_labels, tags_to_spans
from wc_lstm_hf.tagging.html import COLOURS, find_mistakes, render_errors, render_fragment, render_page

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
    pages = [render_fragment(MARKUP, scored(span)), "".join(render_page([(MARKUP, scored(span))]))]
    assert all(Reader(page).passages == [[MARKUP, {span}]] for page in pages)
    pages.append("".join(render_errors([(MARKUP, [span], scored(Span(40, 90, MARKUP)))], summary=MARKUP)))
    assert all("img" not in Reader(page).tags and "<script>document" not in page for page in pages)


def styles_on(page):
    return dict(re.findall('data-type="(.*?)" style="--colour: #(...)', page))


def test_fifty_types_get_fifty_colours_and_the_usual_ones_keep_theirs():
    labels = ["ORG", *(f"T{number}" for number in range(48)), "PER"]
    colours = styles_on("".join(render_page((TEXT, [Span(0, 2, label)]) for label in labels * 2)))
    assert len(set(colours.values())) == 50 and colours["ORG"] == COLOURS[2]
    cells = [render_fragment(TEXT, [Span(0, 2, label)]) for label in ("DRUG", "DOSE", "DRUG")]
    assert cells[0] == cells[2] and styles_on(cells[0])["DRUG"] != styles_on(cells[1])["DOSE"]


@pytest.mark.parametrize(
    ("vision", "count"),
    [  # Machado, Oliveira and Fernandes (2009), in linear RGB
        (np.eye(3), 50),
        ([[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]], 15),
        ([[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]], 15),
        ([[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]], 9),
    ],
    ids=["normal", "protanopia", "deuteranopia", "tritanopia"],
)
def test_the_colours_lie_apart_in_oklab(vision, count):
    rgb = np.array([[int(digit, 16) / 15 for digit in colour] for colour in COLOURS[:count]])
    seen = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ np.transpose(vision)
    cones = seen.clip(0, 1) @ np.transpose([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
    lab = np.cbrt(cones) @ np.transpose([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(lab, 2)) > 0.08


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


def test_a_prediction_over_two_gold_spans_is_two_mistakes():
    gold, joined = [Span(0, 2, "A"), Span(2, 4, "A")], Span(0, 4, "A")
    assert find_mistakes(gold, [joined]) == [(span, joined) for span in gold]
    assert find_mistakes([joined], gold) == [(joined, span) for span in gold]


def test_nested_spans_pair_with_their_own_level():
    university, city = Span(0, 6, "ORG"), Span(0, 2, "LOC")
    shorter, longer = Span(0, 5, "ORG"), Span(0, 3, "LOC")
    assert set(find_mistakes([university, city], [shorter, longer])) == {(university, shorter), (city, longer)}
    assert set(find_mistakes([university, city], [shorter])) == {(university, shorter), (city, None)}
    assert set(find_mistakes([university], [shorter, city])) == {(university, shorter), (None, city)}
    assert find_mistakes([university, city], [university]) == [(city, None)]


@given(*[st.tuples(SPANS, SPANS).map(lambda levels: levels[0] + levels[1])] * 2)
def test_mistakes_cover_exactly_the_spans_that_differ(gold, predicted):
    mistakes = find_mistakes(gold, predicted)
    assert {mistake.gold for mistake in mistakes} - {None} == set(gold) - set(predicted)
    assert {mistake.predicted for mistake in mistakes} - {None} == set(predicted) - set(gold)


# What a user does to the page, and then the rows that it shows.
USER = """
const marked = node => node.nodeName === "MARK" || node.nodeName === "DIV"
    ? [...node.childNodes].map(marked).join("").replace(/^.*$/s, all => node.dataset.type ? `[${all}]` : all)
    : node.data;
const rows = cells => [...document.querySelectorAll("#errors tbody tr")].map(row => cells(...row.cells));
const kinds = () => rows((number, gold, predicted, kind) => `${number.innerText} ${kind.innerText}`);
const table = id => [...document.getElementById(id).rows].map(row => [...row.cells].map(cell => cell.textContent));
const click = selector => (document.querySelector(selector).click(), kinds());
const choose = values => {
    for (const [id, value] of Object.entries({search: "", type: "", kind: "", order: "0", ...values}))
        document.getElementById(id).value = value;
    document.querySelector("#search").dispatchEvent(new Event("input", {bubbles: true}));
    return kinds();
};
"""
needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


def in_browser(folder, results, steps):
    """The value of each of `steps`, which are JavaScript, on the page of errors."""
    steps = ", ".join(steps).replace("</", r"<\/")
    user = f"<script>{{ {USER} document.body.dataset.seen = JSON.stringify([{steps}]); }}</script>"
    page = folder / "errors.html"
    page.write_text("".join(render_errors(results, summary="")) + user, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update" + (" --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else "")
    command = ["chromium", *flags.split(), f"--user-data-dir={folder / 'profile'}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    assert "<title>Errors</title>" in dom  # no script of a label or a text ran
    return json.loads(unescape(re.search('data-seen="(.*?)"', dom)[1]))


@needs_browser
def test_the_page_of_errors_in_a_browser(tmp_path):
    wang, city, li = Span(0, 2, "PER"), Span(3, 6, "LOC"), Span(7, 9, "PER")
    long_text, university = "𠮷" * 50 + "ＩＢＭ北京大学" + MARKUP, Span(53, 57, "LOC")
    results = [
        (TEXT, [wang, city], {Span(3, 5, "LOC"): 0.4}),
        (TEXT, [wang], scored(wang)),
        (TEXT, [wang, li], {Span(7, 9, MARKUP): 0.9}),
        (long_text, [Span(0, 57, "LOC"), university], {Span(0, 57, "LOC"): 1, Span(53, 55, "LOC"): 0.6}),
    ]
    expected = {
        "kinds()": ["3 wrong type", "4 wrong boundary", "1 wrong boundary", "1 missed", "3 missed"],
        "choose({order: 1})": ["1 wrong boundary", "4 wrong boundary", "3 wrong type", "1 missed", "3 missed"],
        "choose({})": ["1 missed", "1 wrong boundary", "3 missed", "3 wrong type", "4 wrong boundary"],
        "choose({type: 'PER'})": ["1 missed", "3 missed", "3 wrong type"],
        "choose({type: 'PER', kind: 'missed'})": ["1 missed", "3 missed"],
        f"choose({{type: {json.dumps(MARKUP)}}})": ["3 wrong type"],
        "choose({search: '.*'})": [],
        "choose({search: ' ibm北京'})": ["4 wrong boundary"],
        "rows((number, ...sides) => sides.slice(0, 2).map(cell => marked(cell.firstChild)))": [
            [f"…[{'𠮷' * 37}ＩＢＭ{name}]{MARKUP[:40]}…" for name in ("[北京大学]", "[北京]大学")]
        ],
        "table('confusion')": [
            ["", "Correct", MARKUP, "LOC", "PER", "Missed"],
            [MARKUP, "0", "", "", "", ""],
            ["LOC", "1", "", "2", "", ""],
            ["PER", "1", "1", "", "", "2"],
            ["Spurious", "", "", "", "", ""],
        ],
        "table('commonest')[1]": ["2", "王芳 PER", "", "missed"],
        "click('#commonest button')": ["1 missed", "3 missed"],
        "click('#confusion button')": ["1 wrong boundary", "4 wrong boundary"],
        "click('#clicked').length": 5,
    }
    assert dict(zip(expected, in_browser(tmp_path, results, expected), strict=True)) == expected


@needs_browser
def test_of_twenty_thousand_errors_only_a_page_is_drawn(tmp_path):
    results = [(f"第{number}号", [], {Span(0, 1, "A"): number / 20_000}) for number in range(1, 20_001)]
    steps = ["kinds()", "click('#more').length", "choose({search: '第777号'})"]
    first, more, found = in_browser(tmp_path, results, steps)
    assert (len(first), first[0], more, found) == (100, "20000 spurious", 200, ["777 spurious"])


def test_a_page_without_errors():
    assert '"errors":[]' in "".join(render_errors([(TEXT, [Span(0, 2, "PER")], scored((0, 2, "PER")))], summary=""))
