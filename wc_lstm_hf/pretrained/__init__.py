"""The bundled checkpoints."""

from pathlib import Path

BUNDLED = ("ner", "pp", "start")


def pretrained_path(name: str = "ner") -> str:
    """The folder of a bundled checkpoint: "ner", "pp", or "start", the encoder from which training starts."""
    if name not in BUNDLED:
        raise ValueError(f"There is no bundled checkpoint {name!r}; choose from {', '.join(BUNDLED)}.")
    return str(Path(__file__).parent / name)


def resolve_model(model: str | Path) -> str:
    """A bundled name, a folder or a Hub id, as `from_pretrained` takes it. Write ./ner for a folder of that name."""
    return pretrained_path(model) if isinstance(model, str) and model in BUNDLED else str(model)
