"""The options of every command that reads a corpus."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ..corpora.offsets import ENDS, OFFSETS
from ..corpora.problems import UNCHANGED
from .common import stacked


def split_names(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in re.split("[,，]", value) if name.strip())


def _label_map(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in split_names(context, option, values):
        old, _, new = (part.strip() for part in pair.partition("="))
        if not (old and new):
            raise click.BadParameter(f"expected OLD=NEW, as in NR=PER,NS=LOC, but found {pair!r}")
        if mapping.setdefault(old, new) != new:
            raise click.BadParameter(f"{old} is mapped to both {mapping[old]} and {new}")
    return mapping


# By the keyword that `read_corpus` takes.
OPTIONS: dict[str, dict[str, Any]] = {
    "encoding": {"default": "utf-8", "help": "Encoding of the text files, such as gb18030 or utf-16."},
    "label_map": {
        "multiple": True,
        "callback": _label_map,
        "metavar": "OLD=NEW,...",
        "help": "Rename the corpus's types. O drops a type, and ? makes its spans unlabelled.",
    },
    "strict": {"is_flag": True, "help": "Refuse illegal tag sequences and nested spans instead of repairing them."},
    "nested": {
        "type": click.Choice(["outermost", "innermost", "all"]),
        "default": "outermost",
        "help": "Which of the spans that lie inside each other to keep.",
    },
    "skip_bad_spans": {"is_flag": True, "help": "Leave unlabelled the spans that miss their text or clash."},
    "unlabelled_types": {
        "multiple": True,
        "callback": split_names,
        "metavar": "TYPE,...",
        "help": "Types that may occur in the corpus without being marked.",
    },
    "tag_column": {"type": click.IntRange(min=2), "help": "The column with the tags, if a file has several."},
    "offsets": {
        "type": click.Choice(OFFSETS),
        "help": "What offsets count where a file does not quote its spans, as doccano's does not.",
    },
    "ends": {
        "type": click.Choice(ENDS),
        "help": "Whether such a file's ends lie after a span or on its last character.  [default: exclusive]",
    },
    "unchanged": {
        "type": click.Choice(UNCHANGED),
        "help": "For the texts of a tool's export whose pre-annotations nobody may have reviewed.",
    },
}


def corpus_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one argument, for `read_corpus(path, **reading)`."""

    @wraps(command)
    def with_reading(*args: Any, **kwargs: Any) -> Any:
        reading = {name: kwargs.pop(name) for name in OPTIONS}
        return command(*args, reading=reading, **kwargs)

    options = (click.option(f"--{name.replace('_', '-')}", **settings) for name, settings in OPTIONS.items())
    return stacked(*options)(with_reading)
