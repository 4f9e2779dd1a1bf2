"""The options of every command that tags."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ..corpora.example import DEFAULT_MODE, MODES
from ..tagging.engines import ENGINES
from .common import revision_option, stacked

OPTIONS = [
    click.option("--model", default="ner", help="ner, pp, a folder or a Hub id."),
    revision_option,
    click.option(
        "--dictionary",
        "dictionaries",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False),
        help="A TSV, CSV or JSON file of words or patterns, and types. Of several, the later wins.",
    ),
    click.option("--dictionary-type", metavar="TYPE", help="The type of all words in a dictionary that gives none."),
    click.option("--dictionary-column", metavar="NAME|N", help="The dictionary's column with the words."),
    click.option("--dictionary-encoding", metavar="NAME", help="If it differs from --encoding."),
    click.option(
        "--dictionary-mode",
        type=click.Choice(MODES),
        default=DEFAULT_MODE,
        help="For entries that name no mode.",
    ),
    click.option(
        "--identifiers/--no-identifiers",
        default=None,
        help="Find phone numbers and the like by patterns. By default, as the checkpoint says.",
    ),
    click.option(
        "--threshold", type=click.FloatRange(0, 1), default=0.0, help="Leave out entities with a lower score."
    ),
    click.option("--threads", type=click.IntRange(min=1), help="By default, one for each usable core."),
    click.option(
        "--engine",
        type=click.Choice(ENGINES),
        default="auto",
        help="int8 and float32 need no torch, and run on the CPU.",
    ),
    click.option("--device", default="cpu", help="cpu or cuda."),
]


def tagger_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand the command a loaded `tagger`."""

    @wraps(command)
    def with_tagger(*args: Any, model: str, dictionaries: tuple[str, ...], **kwargs: Any) -> Any:
        from ..tagging.rules.dictionary import Dictionary
        from ..tagging.tagger import Tagger

        reading = {name: kwargs.pop(f"dictionary_{name}") for name in ("type", "column", "mode")}
        encoding = kwargs.pop("dictionary_encoding") or click.get_current_context().params["encoding"]
        if len(dictionaries) > 1 and (reading["column"] or "").isdecimal():
            raise click.UsageError("--dictionary-column applies to every dictionary. With several, give its heading.")
        dictionary = Dictionary()
        for path in dictionaries:
            dictionary.update(path, encoding=encoding, **reading)
        names = "revision", "identifiers", "threshold", "threads", "engine", "device"
        options = {name: kwargs.pop(name) for name in names}
        return command(*args, tagger=Tagger.from_pretrained(model, dictionary=dictionary, **options), **kwargs)

    return stacked(*OPTIONS)(with_tagger)
