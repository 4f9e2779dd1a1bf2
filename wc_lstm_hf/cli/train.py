"""`wc-lstm train`"""

from typing import Any

import click

from ..training.recipes import RECIPES
from .evaluate import score_table
from .training_options import read_training_options, training_options


@click.command()
@click.option("--recipe", type=click.Choice(list(RECIPES)), default="default", help="Other options override it.")
@training_options
def train(**options: Any) -> None:
    """Train a tagger, and print its scores on the dev set. Repeat the command to resume a run that was killed."""
    arguments = read_training_options(**options)

    from ..training.train import train as run

    click.echo(score_table(run(**arguments)))
