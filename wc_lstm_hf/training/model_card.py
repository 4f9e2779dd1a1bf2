"""A checkpoint's README.md, filled from the run that made it. Nothing is looked up on the Hub."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import jinja2
from huggingface_hub import EvalResult, ModelCardData

from ..models.schemes import OUTSIDE, split_tag
from .scores import Scores

# The widget's defaults are our own sentences: a user's corpus may be private, and a card is made to be published.
ENTITY_EXAMPLES = ("王芳在杭州的浙江大学教书。", "南京市长江大桥于一九六八年通车。")
PHRASE_EXAMPLES = ("他在图书馆里看书。", "该装置通过传感器对温度进行检测。")


@dataclass(frozen=True)
class Source:
    """A corpus, word list or model that went into a checkpoint."""

    name: str | os.PathLike[str]  # a title or a path
    use: str  # such as "training: 3,821 sentences"
    terms: str = "not stated"
    credit: str = ""  # who made or labelled it


def public(value: object) -> str:
    """`value` on one line, with a path cut to its last part so that the card says nothing about this machine."""
    if isinstance(value, list | tuple):
        return ", ".join(map(public, value))
    path = PureWindowsPath(str(value))  # reads both kinds of slash
    return " ".join((path.name if path.root or isinstance(value, os.PathLike) else str(value)).split())


def markdown_text(value: object) -> str:
    return re.sub(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", public(value))


def eval_results(scores: Mapping[str, Scores]) -> list[EvalResult]:
    return [
        EvalResult(
            task_type="token-classification",
            dataset_type=re.sub(r"[^a-z0-9]+", "-", public(dataset).lower()).strip("-") or "custom",
            dataset_name=public(dataset),
            metric_type=metric,
            metric_value=round(getattr(result, metric), 4),
        )
        for dataset, result in scores.items()
        for metric in ("precision", "recall", "f1")
    ]


def write_model_card(
    folder: str | os.PathLike[str],
    *,
    name: str,
    config: Any,
    data: Sequence[Source],
    settings: Mapping[str, object],
    scores: Mapping[str, Scores],
    license: str | None = None,
    notes: str = "",
    examples: Sequence[str] = (),
    bundled_as: str | None = None,
) -> Path:
    """Write `folder`/README.md and return its path.

    Args:
        name: the card's title, and the folder or Hub id that the usage example loads.
        config: the model's config, of either family.
        scores: by the name of the evaluation set, such as "MSRA test".
        license: the Hub's identifier for the weights' licence, such as "apache-2.0" or "other".
        notes: Markdown, added as it is: known weaknesses, the command that rebuilds the checkpoint.
        examples: texts for the Hub's widget. The first is also the usage example's.
        bundled_as: the argument of `pretrained_path`, for a checkpoint that ships in the package.
    """
    name = public(name)
    is_chunker = set(config.id2label.values()) == {OUTSIDE, "B-PP", "I-PP"}
    examples = examples or (PHRASE_EXAMPLES if is_chunker else ENTITY_EXAMPLES)
    metadata = ModelCardData(
        language="zh",
        license=license,
        library_name="transformers",
        pipeline_tag="token-classification",
        tags=["wc_lstm_hf", "crf", "chunking" if is_chunker else "ner"],
        model_name=name,
        eval_results=eval_results(scores) or None,
        widget=[{"text": text} for text in examples],
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=markdown_text, literal=repr, percent=lambda share: f"{100 * share:.2f}")
    card = environment.get_template("model_card.md").render(
        metadata=metadata.to_yaml(),
        name=name,
        is_chunker=is_chunker,
        is_wc_lstm=config.model_type == "wc-lstm",
        types=list(dict.fromkeys(split_tag(label)[1] for label in config.id2label.values() if label != OUTSIDE)),
        enclosing_types=getattr(config, "enclosing_types", None),
        data=data,
        settings=settings,
        scores=scores,
        notes=notes.strip(),
        example=examples[0],
        bundled_as=bundled_as,
    )
    path = Path(folder, "README.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(card, encoding="utf-8")
    return path
