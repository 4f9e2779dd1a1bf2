"""The `wc-lstm` command: arguments and printing only. Commands import heavy libraries when they run."""

import gc
import logging
from typing import Any

import click

from . import convert, distill, evaluate, export, pp, tag, train


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Bad input is a ValueError or an OSError throughout the package: print its message, not a traceback."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it, as in `wc-lstm tag | head`
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="wc_lstm_hf")
def main() -> None:
    """Chinese named-entity recognition and prepositional-phrase chunking."""
    gc.set_threshold(100_000)  # imports and results make many objects, and few cycles
    logger = logging.getLogger("wc_lstm_hf")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)


for command in (tag.tag, train.train, distill.distill, evaluate.evaluate, convert.convert, export.export, pp.pp):
    main.add_command(command)
