"""`wc-lstm export`"""

from pathlib import Path

import click


@click.command()
@click.option("--model", default="ner", help="ner, a folder or a Hub id.")
@click.option("--revision", help="The branch, tag or commit of a Hub id.")
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="A new folder.")
@click.option("--overwrite", is_flag=True, help="Replace a model that is in that folder.")
def export(model: str, revision: str | None, output: Path, overwrite: bool) -> None:
    """Write a model as ONNX, in a folder that tags without torch or transformers."""
    from ..tagging.engines.export import export_checkpoint

    export_checkpoint(model, output, overwrite, revision)
