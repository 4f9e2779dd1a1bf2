"""The built-in templates, over the columns of `pp_columns`."""

from collections.abc import Iterable

from .pp_columns import COLUMNS, PAPER_COLUMNS
from .pp_templates import Templates

WINDOW = range(-2, 3)


def _unigrams(recipes: Iterable[str]) -> list[str]:
    """CRF++ lines from recipes such as "left pos@-1", which joins `left` with the previous word's `pos`."""
    lines = []
    for number, recipe in enumerate(recipes):
        cells = (cell.partition("@") for cell in recipe.split())
        lines.append(f"U{number:02}:" + "/".join(f"%x[{row or 0},{COLUMNS.index(name)}]" for name, _, row in cells))
    return lines


# The paper gives the window and the two kinds of template, but does not list its composite ones.
PAPER = [
    *(f"{column}@{row}" for column in PAPER_COLUMNS for row in WINDOW),
    *(f"{column}@{row} {column}@{row + 1}" for column in ("word", "pos") for row in WINDOW[:-1]),
    *("word pos", "word left", "pos left", "pos@1 left", "left right", "left after", "pos right", "right after"),
]
# Without a person's marks, the end of a phrase has to be inferred from what lies before and after it.
CONTEXT = [
    *(f"{column}@{row}" for column in ("word", "pos") for row in WINDOW),
    *("pos@-1 pos", "pos pos@1", "word@-1 word", "word word@1", "word pos", "word pos@1", "word pos@-1"),
    *("class@-1 class class@1", "class class@1 class@2", "first", "last", "first@1", "last@-1"),
    *("right", "after", "opener right", "right class class@1", "opener distance", "class distance"),
    *("opener word", "opener word@1", "opener pos", "opener pos@1", "opener last", "opener class class@1"),
    *("opener behind", "opener ahead", "opener verb", "opener closer", "opener class closer"),
    *("behind", "ahead", "behind class@1", "class ahead", "behind ahead", "class closer"),
    *("word ahead", "word closer", "outer opener class", "outer word", "outer class class@1"),
    *("opener_pos", "opener_pos class class@1", "opener_pos before class", "opener final", "opener before final class"),
    *("opener_pos behind", "opener_pos ahead", "opener_pos right", "opener_pos pos@1", "opener_pos class closer"),
    *("class", "class@1", "class class@1", "class@-1 class"),
]
DEFAULT_TEMPLATES = {"paper": PAPER, "context": CONTEXT}


def default_templates(name: str) -> Templates:
    return Templates([*_unigrams(DEFAULT_TEMPLATES[name]), "B"])
