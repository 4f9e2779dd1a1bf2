"""A chunker that L-BFGS trained, as a Hugging Face checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from ..checkpoints import quiet_transformers
from ..models.modeling_pp_chunker import PPChunkerConfig, PPChunkerForTokenClassification
from ..models.pp_features import SETTINGS
from ..models.schemes import SCHEMES, bio_labels
from ..models.tokenization_pp_chunker import PPChunkerTokenizer
from ..tagging.linear_chunker import LinearChunker
from ..training.model_card import Source, write_model_card
from ..training.scores import Scores
from .fitting import Options


def to_transformers(chunker: LinearChunker) -> tuple[PPChunkerForTokenClassification, PPChunkerTokenizer]:
    tokenizer, states = PPChunkerTokenizer(chunker.featurizer), chunker.states
    config = PPChunkerConfig(
        **tokenizer.config_fields(),
        id2label=dict(enumerate(bio_labels(states.types))),
        tag_scheme="bieo" if states.scheme == SCHEMES["bieo"] else "bmes",
        constrained=not states.legal.all(),
        state_tags=dict(zip(states.names, chunker.state_tags, strict=True)),
    )
    model = PPChunkerForTokenClassification(config)
    model.weights.data = torch.tensor(chunker.weights)
    model.crf.transitions.data = torch.tensor(np.where(states.legal, chunker.transitions, 0), dtype=torch.float32)
    return model.eval(), tokenizer


def save_chunker(
    chunker: LinearChunker, folder: Path, options: Options, data: Sequence[Source], scores: Mapping[str, Scores]
) -> None:
    """Write the model, its tokenizer and its card."""
    with quiet_transformers():
        model, tokenizer = to_transformers(chunker)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    setting, templates = chunker.featurizer.setting, chunker.featurizer.templates
    settings = {"input": SETTINGS[setting], "templates": len(templates.lines), **asdict(options)}
    notes = f"This chunker cannot tag raw text: it needs {SETTINGS[setting]}, and its scores assume them."
    name, notes = folder.resolve().name, "" if setting == "text" else notes
    write_model_card(folder, name=name, config=model.config, data=data, settings=settings, scores=scores, notes=notes)
