"""The teacher as a source of spans: a token classifier as it is, or an encoder that is given a head or fine-tuned."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    set_seed,
)
from transformers.utils import cached_file

from ...checkpoints import CONFIG_FILE, FAMILY_FILES, WORK_FOLDER, quiet_transformers, writing
from ...corpora.example import Example
from ...models.schemes import OUTSIDE, Span, bio_labels, tags_to_spans
from ..encoding import UNKNOWN_LABEL, cut_examples, encode_labels
from ..evaluation import listed, types_in
from ..recipes import FINE_TUNING_RECIPE, HEAD_RECIPE, RECIPES, Recipe
from ..start import Start, resolve_start
from ..trainer import RecipeTrainer, training_arguments
from .cache import Cache, files_version
from .ensemble import FrozenTeacher, trained_partner
from .reading import Reader, cut_windows
from .spelling import spelling_for

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Teacher:
    """
    Args:
        name: A token classifier or an encoder: a folder or a Hub id.
        layer: The last of an encoder's layers to run. By default two thirds of them, or all to fine-tune.
        fine_tune: Train the whole encoder, and not only a head over it.
        recipe: For that training.
        label_map: The data's names for a token classifier's types. O drops one.
        partner: Whether a WC-LSTM is trained to label beside the head, or a checkpoint that already is.
        soft_labels: Whether a student with the head's states learns from all its scores, or from its best guess alone.
    """

    name: str
    revision: str | None = None
    layer: int | None = None
    fine_tune: bool = False
    recipe: Recipe | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    partner: Path | bool = True
    soft_labels: bool = True

    @quiet_transformers()
    def prepare(
        self,
        examples: Sequence[Example],
        dev: Sequence[Example],
        folder: Path,
        device: str = "cpu",
        start: Start | None = None,
        raw: Iterable[Example] = (),
        bfloat16: bool = True,
    ) -> "FrozenTeacher | Classifier":
        """What tags texts with the types of `examples`. Any training is kept in `folder`.

        A partner is trained from `start`, if that is given and brings no other type. `raw` is the text to be labelled.
        """
        config, types = AutoConfig.from_pretrained(self.name, revision=self.revision), types_in(examples)
        if config.model_type in FAMILY_FILES:
            raise ValueError(f"{self.name} is one of ours. Label the text with `wc-lstm tag`, and train on its output.")
        tokenizer = AutoTokenizer.from_pretrained(self.name, revision=self.revision)
        if len(tokenizer) <= len(tokenizer.all_special_tokens):  # what transformers makes up when the files are missing
            raise OSError(f"{self.name} lacks the files of its tokenizer.")
        cache = Cache(folder).depending_on(self._version())

        if any(kind.endswith("ForTokenClassification") for kind in config.architectures or ()):
            if self.layer or self.fine_tune:
                logger.warning(f"{self.name} is a token classifier, so it is used as it is, whole and untrained.")
            model = self._load(AutoModelForTokenClassification)
            return Classifier(Reader(model, tokenizer, device), types, self.label_map, cache)
        if self.label_map:
            raise ValueError(f"{self.name} has no types for --teacher-label-map to rename: it learns the data's.")
        depth = config.num_hidden_layers
        layers = self.layer or (depth if self.fine_tune else round(depth * 2 / 3))
        if not 0 <= layers <= depth:
            raise ValueError(f"{self.name} has {depth} layers, so it has no layer {layers}.")
        spelling = spelling_for(tokenizer)  # a token classifier has learned its own tokenizer's gaps, and gets none
        cache = cache.depending_on(layers, spelling.sources, spelling.targets)
        recipe = self.recipe or (FINE_TUNING_RECIPE if self.fine_tune else HEAD_RECIPE)
        recipe = recipe if bfloat16 else replace(recipe, bfloat16=False)
        if not self.fine_tune:
            reader = Reader(self._load(AutoModel, num_hidden_layers=layers), tokenizer, device, spelling)
            partner, default = self.partner, replace(RECIPES["default"], bfloat16=bfloat16)
            if partner is True:
                if not start or start.enclosing_types or not set(start.types) <= set(types):
                    start = resolve_start(None, default)
                partner = trained_partner(start, examples, dev, default, Cache(folder), device)
            return FrozenTeacher(reader, examples, dev, raw, recipe, cache, partner or None)

        cache = cache.depending_on(examples, recipe)
        if not ((tuned := cache.path("teacher")) / CONFIG_FILE).exists():
            logger.info(f"Fine-tuning {self.name} as the teacher.")
            set_seed(0)  # one teacher serves the students of all seeds
            labels = dict(enumerate(bio_labels(types)))
            model = self._load(AutoModelForTokenClassification, id2label=labels, num_hidden_layers=layers)
            spelled = [replace(example, text=spelling(example.text)) for example in examples]
            _fine_tune(model, tokenizer, spelled, recipe, tuned, device)
        reader = Reader(AutoModelForTokenClassification.from_pretrained(tuned), tokenizer, device, spelling)
        return Classifier(reader, types, {}, cache)

    def _load(self, kind: Any, **settings: Any) -> Any:
        """transformers would fill in missing weights at random. Only a pooler, and a head for new labels, may be so."""
        settings["revision"] = self.revision
        try:
            model, report = kind.from_pretrained(self.name, output_loading_info=True, **settings)
        except SafetensorError as error:
            raise OSError(f"The weights of {self.name} are truncated or damaged ({error}).") from error
        needed = f"{model.base_model_prefix}." if "id2label" in settings else ""
        if missing := sorted(key for key in report["missing_keys"] if key.startswith(needed) and "pooler" not in key):
            raise OSError(f"{self.name} lacks {len(missing)} of its weights, such as {missing[0]}.")
        return model

    def _version(self) -> object:
        """Changes when the teacher does, so that its old labels are not reused."""
        if Path(self.name).is_dir():
            return files_version(Path(self.name))
        return self.name, Path(str(cached_file(self.name, CONFIG_FILE, revision=self.revision))).parent.name


class Classifier:
    """Any Hugging Face token classifier. Of its types, as `label_map` renames them, only `types` come out."""

    def __init__(self, reader: Reader, types: Sequence[str], label_map: Mapping[str, str], cache: Cache) -> None:
        tags = {index: _spelled_tag(label) for index, label in reader.model.config.id2label.items()}
        self.names = _type_names({tag[2:] for tag in tags.values() if tag != OUTSIDE}, types, label_map)
        self.reader, self.tags, self.types = reader, tags, sorted(set(self.names.values()))
        self.cache = cache.depending_on(self.names)

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        return [
            [
                Span(units[first][0], units[end - 1][1], self.names[kind])
                for first, end, kind in tags_to_spans(self.tags[int(label)] for *_, label in units)
                if kind in self.names
            ]
            for units in self.reader.read(texts, lambda output: output.logits.argmax(-1))
        ]

    def spans(self, examples: Sequence[Example]) -> Iterator[list[Span]]:
        """By way of the cache."""

        def of_shard(texts: list[str]) -> np.ndarray:
            """[spans, 4]: the numbers of the text and of the type, the start and the end."""
            found = enumerate(self(texts))
            rows = [(index, self.types.index(kind), start, end) for index, spans in found for start, end, kind in spans]
            return np.array(rows, np.int32).reshape(-1, 4)

        for texts, rows in self.cache.shards("labels", examples, of_shard):
            spans: list[list[Span]] = [[] for _ in texts]
            for index, kind, start, end in rows.tolist():
                spans[index].append(Span(start, end, self.types[kind]))
            yield from spans


def _spelled_tag(label: str) -> str:
    """A teacher's label as a tag. A bare type, as in the IO scheme, continues a span."""
    if label == OUTSIDE or (label[:1] in "BIMESLU" and label[1:2] in ("-", "_")):
        return label
    return f"I-{label}"


def _type_names(own: set[str], types: Sequence[str], label_map: Mapping[str, str]) -> dict[str, str]:
    """The corpus's name for each of the teacher's `own` types that it has."""
    names = {name: label_map.get(name, name) for name in sorted(own)}
    shared = {name: ours for name, ours in names.items() if ours in types}
    spare, lacking = set(names.values()) - {*types, OUTSIDE}, set(types) - set(shared.values())
    if not shared or (spare and lacking):
        raise ValueError(
            f"The teacher's types are {listed(own)}, and the data's {listed(types)}. "
            "Rename the teacher's with --teacher-label-map TEACHER=DATA,...; O drops a type."
        )
    if spare or lacking:
        logger.info(f"Only {listed(set(shared.values()))} are learned from the teacher, as both sides have those.")
    return shared


def _fine_tune(
    model: Any, tokenizer: Any, examples: Sequence[Example], recipe: Recipe, output: Path, device: str
) -> None:
    """Save the last epoch in `output`. A killed run resumes."""
    model.config.label2id = label_ids = {label: index for index, label in model.config.id2label.items()}
    pieces = list(cut_examples(examples))
    by_character = [encode_labels(piece, label_ids) for piece in pieces]
    dataset = []
    for owner, input_ids, units in cut_windows([piece.text for piece in pieces], model.config, tokenizer):
        by_token = [UNKNOWN_LABEL] * len(input_ids)
        for token, start, _ in units:
            label = int(by_character[owner][start])
            # Unlike the CRF, a token classifier cannot learn "O or an unmarked type", so it learns nothing there.
            by_token[token] = UNKNOWN_LABEL if label == 0 and pieces[owner].unlabelled_types else label
        if set(by_token) != {UNKNOWN_LABEL}:
            dataset.append({"input_ids": input_ids, "labels": by_token})

    arguments = training_arguments(recipe, output / WORK_FOLDER, 0, device, chooses_epoch=False, has_lstm=False)
    lengths, collator = [len(item["labels"]) for item in dataset], DataCollatorForTokenClassification(tokenizer)
    RecipeTrainer(model.float(), arguments, recipe, dataset, lengths, collator).train_or_resume(output.name, True)
    with writing(output) as staged:
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
    shutil.rmtree(output / WORK_FOLDER)
