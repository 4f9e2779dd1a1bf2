"""A whole training run of the chunker: sentences in, a Hugging Face checkpoint with its card out."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..checkpoints import check_output, quiet_transformers, writing
from ..models.modeling_pp_chunker import PPChunkerConfig, PPChunkerForTokenClassification
from ..models.pp_features import SETTINGS
from ..models.schemes import SCHEMES, bio_labels
from ..models.tokenization_pp_chunker import PPChunkerTokenizer
from ..tagging.linear_chunker import LinearChunker
from ..training.model_card import Source, write_model_card
from ..training.scores import Scores
from .evaluation import score_items
from .fitting import Options, fit
from .inputs import read_inputs

logger = logging.getLogger(__name__)


def train_chunker(
    files: Sequence[Path], dev: Path | None, output: Path, options: Options, overwrite: bool = False, **reading: Any
) -> dict[str, Scores]:
    """Save a chunker in `output`, and return its scores by the name of `dev`. `reading` goes to `read_inputs`."""
    check_output(output, overwrite, [*files, dev, reading.get("template")])
    items, templates, setting = read_inputs(files, **reading)
    reading["setting"] = setting
    held_out = {dev.name: read_inputs([dev], **reading).items} if dev else {}
    options = options.sized_for(len(items), setting)
    chunker = fit([item.table for item in items], templates, setting, options)
    scores = {name: score_items(chunker.spans, dev_items) for name, dev_items in held_out.items()}
    save_chunker(chunker, output, options, [Source(file, "training") for file in files], scores)
    logger.info(f"Saved {len(chunker.weights) - 1:,} features from {len(items):,} sentences in {output}")
    return scores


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
    setting, templates = chunker.featurizer.setting, chunker.featurizer.templates
    settings = {"input": SETTINGS[setting], "templates": len(templates.lines), **asdict(options)}
    notes = f"This chunker cannot tag raw text: it needs {SETTINGS[setting]}, and its scores assume them."
    name, notes = folder.resolve().name, "" if setting == "text" else notes
    with writing(folder) as staged, quiet_transformers():
        model, tokenizer = to_transformers(chunker)
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
        write_model_card(
            staged, name=name, config=model.config, data=data, settings=settings, scores=scores, notes=notes
        )
