"""The `wc-lstm` command: arguments and printing only. Commands import heavy libraries when they run."""

import atexit
import gc
import io
import logging
import sys
from contextlib import suppress
from typing import Any

import click

from ..corpora.text_files import is_disk_full
from . import convert, distill, evaluate, export, pp, tag, train


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Bad input is a ValueError or an OSError throughout the package: print its message, not a traceback."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # while a failure can still be reported
        except BrokenPipeError:
            raise  # click ends quietly on it, as in `wc-lstm tag | head`
        except Exception as error:
            if is_disk_full(error):
                _drop_unwritable_output()
                raise click.ClickException(f"The disk is full: {error}") from error
            if isinstance(error, ValueError | OSError | EOFError):  # of the last, click would say only "Aborted!"
                raise click.ClickException(str(error)) from error
            if isinstance(error, ModuleNotFoundError):  # as where only an export's requirements are installed
                raise click.ClickException(f"This needs a library that is not installed: {error}") from error
            raise
        return result


def _drop_unwritable_output() -> None:
    """Python would try it again on leaving, and report the same failure."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="wc_lstm_hf")
def main() -> None:
    """Chinese named-entity recognition and prepositional-phrase chunking."""
    gc.set_threshold(100_000)  # imports and results make many objects, and few cycles
    atexit.register(gc.freeze)  # or leaving would search them all for cycles
    logger = logging.getLogger("wc_lstm_hf")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)


for command in (tag.tag, train.train, distill.distill, evaluate.evaluate, convert.convert, export.export, pp.pp):
    main.add_command(command)
