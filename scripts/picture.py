"""Draw the READMEs' picture of a paragraph, as the bundled `ner` tags it.

Run it after a change to `ner`: python -m scripts.picture
"""

import unicodedata
from pathlib import Path

from wc_lstm_hf import Tagger
from wc_lstm_hf.tagging.html import TEMPLATES, Palette, nest

PICTURE_FILE = Path(__file__).parents[1] / "docs" / "tagged.svg"
# The people, the company and the identifiers are made up.
PARAGRAPH = (
    "3月18日，星澜科技有限公司在深圳宣布完成2.5亿元融资。创始人林晚晴说，去年公司的收入增长了40%，"
    "团队还将参加世界人工智能大会。她最近在读《三体》，平时用微信和客户沟通。"
    "采访请联系周远，电话139 1234 5678，邮箱press@example.com。"
)
WIDTH, MARGIN, LINE_HEIGHT = 860, 20, 42
WIDE, NARROW, LABEL_LETTER, PADDING = 19, 11, 7, 4  # in pixels
NEVER_FIRST = "，。、》"

# Every character has a place of its own, so the layout holds in whatever font the reader has.
SVG = TEMPLATES.from_string("""\
<svg xmlns="http://www.w3.org/2000/svg" xml:lang="zh-CN" width="{{ width }}" height="{{ height }}" \
viewBox="0 0 {{ width }} {{ height }}">
<style>
text { font: 18px Menlo, Consolas, "DejaVu Sans Mono", "PingFang SC", "Microsoft YaHei", sans-serif; \
text-anchor: middle; white-space: pre; fill: #1f2328 }
g rect { fill: var(--colour) }
.type { font-size: 11px; font-weight: bold; fill: var(--ink) }
</style>
<rect x=".5" y=".5" width="{{ width - 1 }}" height="{{ height - 1 }}" rx="8" fill="#fff" stroke="#d0d7de"/>
{% for x, y, word, centres, room, label, label_room in placed %}
{% if label %}
<g transform="translate({{ x }} {{ y }})" style="{{ palette[label] }}">
<rect x="2" y="-21" width="{{ room - 4 }}" height="30" rx="5" opacity=".22"/>
<rect x="{{ room - label_room - 6 }}" y="-14" width="{{ label_room }}" height="16" rx="4"/>
<text x="{{ centres | join(' ') }}">{{ word }}</text>
<text x="{{ room - label_room / 2 - 6 }}" y="-2" class="type">{{ label }}</text>
</g>
{% else %}
<text x="{{ x + centres[0] }}" y="{{ y }}">{{ word }}</text>
{% endif %}
{% endfor %}
</svg>
""")


def units(text, spans):
    """What a line never breaks: each entity with its type, and each other character with none."""
    for piece in nest(text, spans):
        if isinstance(piece, str):
            yield from ((character, "") for character in piece)
        else:
            yield text[piece.span.start : piece.span.end], piece.span.label


def draw(text, spans):
    placed, x, y = [], MARGIN, LINE_HEIGHT
    for word, label in units(text, spans):
        centres, room, label_room = [], 0, 0
        if label:
            room, label_room = 1.5 * PADDING, LABEL_LETTER * len(label) + 2 * PADDING
        for character in word:
            step = WIDE if unicodedata.east_asian_width(character) in "WF" else NARROW
            centres.append(room + step / 2)
            room += step
        if label:
            room += label_room + 2.5 * PADDING
        if x + room > WIDTH - MARGIN and word not in NEVER_FIRST:
            x, y = MARGIN, y + LINE_HEIGHT
        placed.append((x, y, word, centres, room, label, label_room))
        x += room
    return SVG.render(placed=placed, palette=Palette(), width=WIDTH, height=y + LINE_HEIGHT - 12)


if __name__ == "__main__":
    (found,) = Tagger.from_pretrained().spans([PARAGRAPH])
    PICTURE_FILE.write_text(draw(PARAGRAPH, found) + "\n", encoding="utf-8")
    print(*(f"{PARAGRAPH[start:end]}/{label}" for start, end, label in found))
