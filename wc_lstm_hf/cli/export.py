"""`wc-lstm export`"""

from pathlib import Path

import click

from .common import output_option, overwrite_option, revision_option


@click.command()
@click.option("--model", default="ner", help="ner, a folder or a Hub id.")
@revision_option
@output_option
@overwrite_option
def export(model: str, revision: str | None, output: Path, overwrite: bool) -> None:
    """Write a model as ONNX, in a folder that tags without torch or transformers."""
    from ..tagging.engines.export import export_checkpoint

    export_checkpoint(model, output, overwrite, revision)
