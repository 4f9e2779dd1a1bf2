"""What both model families share: configuration, strict loading, and a CRF head that speaks BIO to Hugging Face."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel, initialization
from transformers.modeling_outputs import TokenClassifierOutput

from .checkpoint_format import FORMAT_VERSION, check_format_version, weights_signature
from .crf import CRF, flatten, unflatten
from .schemes import OUTSIDE, bio_labels
from .states import InnerStates, States, types_of

UNKNOWN_LABEL = -100


def _by_index(id2label: Mapping[Any, str] | None) -> list[str]:
    return [label for _, label in sorted((int(index), label) for index, label in (id2label or {}).items())]


def _are_named(labels: Sequence[str]) -> bool:
    """Given only `num_labels`, transformers makes up LABEL_0, LABEL_1 and so on."""
    return any(label != f"LABEL_{index}" for index, label in enumerate(labels))


class CRFConfig(PreTrainedConfig):
    """
    Args:
        tag_scheme: The CRF's states, "bmes" or "bieo". Public labels are BIO either way.
        constrained: Whether the CRF rules out illegal state sequences.
        head_types: The types that the head's weights stand for, in order. The model sets it; by comparing it with
            `id2label`, `from_pretrained` keeps what was learned when the labels change.
        enclosing_types: The types inside which a second head finds nested entities. None in a flat model.
        identifiers: The types, such as PHONE, that `Tagger` finds with its patterns. The model itself ignores them.
        vocabulary_id: Names the tokenizer that the weights belong to, so that a mismatch is noticed.
    """

    # Every living model, as a config cannot hold its own: it is copied and saved whole.
    classifiers: ClassVar[WeakSet[Any]] = WeakSet()

    format_version: int = FORMAT_VERSION
    tag_scheme: str = "bmes"
    constrained: bool = True
    head_types: list[str] | None = None
    enclosing_types: list[str] | None = None
    identifiers: list[str] | None = None
    vocabulary_id: str | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        check_format_version(self.format_version)
        if self.tag_scheme not in ("bmes", "bieo"):
            raise ValueError(f"tag_scheme must be 'bmes' or 'bieo', not {self.tag_scheme!r}.")
        super().__post_init__(**kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        """The head follows `id2label` at once, before an optimizer, a second process or a save sees its old shape."""
        if name == "id2label" and _are_named(labels := _by_index(value)):
            for model in list(self.classifiers):
                if model.config is self:
                    model.follow_labels(labels)
        super().__setattr__(name, value)


class StrictlyLoadedModel(PreTrainedModel):
    """Where transformers would warn and run with random weights, this raises."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        wants_report = kwargs.pop("output_loading_info", False)
        source = pretrained_model_name_or_path
        kwargs.update(output_loading_info=True, use_safetensors=True)
        try:
            loaded: Any = super().from_pretrained(source, *args, **kwargs)
        except SafetensorError as error:
            raise OSError(f"{source}: model.safetensors is truncated or damaged ({error}).") from error
        model, report = loaded
        model._finish_loading(set(report["missing_keys"]))
        return loaded if wants_report else model

    def _finish_loading(self, missing: set[str]) -> None:
        if missing:
            raise OSError(f"{self.name_or_path}: model.safetensors lacks {', '.join(sorted(missing))}.")

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> None:
        """safetensors leaves files that only their owner can read. These get the mode of config.json, by the umask."""
        super().save_pretrained(save_directory, *args, **kwargs)
        folder, stem = Path(save_directory), ".".join(filter(None, ["model", kwargs.get("variant")]))
        if (folder / "config.json").exists():  # only the main process saves
            for weights in [*folder.glob(f"{stem}.safetensors"), *folder.glob(f"{stem}-*-of-*.safetensors")]:
                shutil.copymode(folder / "config.json", weights)


class _NotTrainable(torch.autograd.Function):
    """Decoded logits carry no gradient. Say so to whoever computes a loss from them."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, emissions: Tensor) -> Tensor:
        return logits.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> None:
        raise ValueError(
            "A loss computed from `logits` would bypass the CRF loss. Pass `labels` to the model and use its `loss`; "
            "with Trainer, leave label_smoothing_factor at 0 and compute_loss_func unset."
        )


def pipeline_logits(marginals: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Log marginals [tokens, labels], adjusted where needed so that each token's argmax is its `chosen` label."""
    tokens, size = np.arange(len(chosen)), marginals.shape[1]
    own = marginals[tokens, chosen]
    outvoted = (marginals > own[:, None] - 1e-4).sum(1) > 1
    own = np.maximum(own, 1.001 / size)  # the least that an argmax can have
    marginals[outvoted] = (1 - own[outvoted, None]) / max(size - 1, 1)
    marginals[tokens, chosen] = own
    return np.log(np.maximum(marginals, 1e-30), dtype=np.float32)


def label_whole_words(ids: np.ndarray, continues: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Label ids [tokens], filled in for each word of which only the first token is labelled."""
    words = np.cumsum(~continues) - 1
    firsts, labelled_later = ids[~continues][words], np.bincount(words, continues & (ids != UNKNOWN_LABEL))[words]
    filled = continues & (firsts != UNKNOWN_LABEL) & (labelled_later == 0)
    ids = ids.copy()
    for first in np.unique(firsts[filled]).tolist():
        rest = OUTSIDE if labels[first] == OUTSIDE else f"I{labels[first][1:]}"
        if rest not in labels:
            raise ValueError(f"A word of several characters is labelled {labels[first]}, so id2label needs {rest} too.")
        ids[filled & (firsts == first)] = labels.index(rest)
    return ids


def begin_after_skipped(ids: np.ndarray, skipped: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Label ids [tokens], in which a span that began on a skipped token begins on the next that is read."""
    ids = ids.copy()
    for token in np.flatnonzero(skipped[:-1] & (ids[:-1] != UNKNOWN_LABEL) & (ids[1:] != UNKNOWN_LABEL)):
        if labels[ids[token]] == f"B{labels[ids[token + 1]][1:]}":
            ids[token + 1] = ids[token]
    return ids


def fill_skipped(logits: np.ndarray, bounds: np.ndarray, read: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """[tokens, labels] from the `logits` of those that were `read`. Any other is outside, unless a span crosses it."""
    following = np.cumsum(read) - read  # the row of the next token that was read
    outside = np.where(np.array(labels) == OUTSIDE, 0, -30).astype(np.float32)
    logits = np.vstack([logits, outside])
    continues = np.char.startswith(labels, "I-")[logits.argmax(1)]
    continues[bounds] = False
    return logits[np.where(read | continues[following], following, -1)]


class CRFTokenClassifier(StrictlyLoadedModel):
    """A subclass adds the layers that give emissions [batch, length, states], and hands them to `crf_output`.

    A nested model gives twice as many: the second half is what the inner head adds to the first.
    """

    accepts_loss_kwargs = False  # the loss is a mean over sentences; Trainer's item count is in tokens
    # The subclass's parameters that have one entry an emission, and on which axis.
    state_axes: ClassVar[dict[str, int]] = {}
    signature: Tensor

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if config.head_types is None:
            config.head_types = types_of(self.labels) if _are_named(self.labels) else []
        self.crf = CRF(States(config.head_types, config.tag_scheme, config.constrained), self.heads > 1)
        self.register_buffer("signature", self._signature())
        self._label_states: tuple[list[str], np.ndarray] | None = None
        if hasattr(config, "classifiers"):  # not in a config of an older checkpoint's own code
            config.classifiers.add(self)

    @property
    def labels(self) -> list[str]:
        """By index, never from `label2id`, which goes stale when `id2label` is overridden."""
        return _by_index(self.config.id2label)

    @property
    def heads(self) -> int:
        return 2 if getattr(self.config, "enclosing_types", None) else 1  # an older checkpoint's own config lacks it

    def _signature(self) -> Tensor:
        return torch.tensor(weights_signature(self.config.vocabulary_id, self.config.head_types))

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, CRF):
            initialization.zeros_(module.transitions)
        elif module is self:
            initialization.copy_(self.signature, self._signature())

    def _finish_loading(self, missing: set[str]) -> None:
        had_head = any(name.endswith("ForTokenClassification") for name in self.config.architectures or ())
        super()._finish_loading(missing if had_head else missing - {"signature", "crf.transitions", *self.state_axes})
        if not self.signature.is_meta and self.signature.item() != self._signature().item():
            raise OSError(f"{self.name_or_path}: model.safetensors and config.json come from different checkpoints.")
        if _are_named(self.labels):  # or else the head stays as it is until they are
            self.relabel(self.labels)

    def relabel(self, labels: Sequence[str]) -> None:
        """Switch to other BIO labels. Types that stay keep their weights, and new ones start from zero."""
        self._rebuild_head(types_of(labels), {})
        self.config.id2label = dict(enumerate(labels))

    def nest(self, enclosing_types: Sequence[str]) -> None:
        """Find entities inside those of these types, with an inner head that is added if need be. None removes it."""
        if unknown := [name for name in enclosing_types if name not in self.crf.states.types]:
            raise ValueError(f"The model has no type {unknown[0]!r}. Its types are {self.crf.states.types}.")
        old_heads, self.config.enclosing_types = self.heads, list(enclosing_types) or None
        if self.heads != old_heads:
            size, transitions = len(self.crf.states), self.crf.transitions
            self._move_scores(self.state_axes.items(), [*range(size), *[-1] * size][: size * self.heads])
            transitions.data = transitions.data.repeat(2, 1, 1) if self.heads > 1 else transitions.data[0].clone()
            transitions.grad = None

    def follow_labels(self, labels: Sequence[str]) -> None:
        """Before `config.id2label` becomes `labels`. A new type in the place of one that leaves is that one renamed."""
        types, old_types = types_of(labels), self.crf.states.types
        former_names = {
            new[2:]: old[2:]
            for old, new in zip(self.labels, labels, strict=False)
            if old[:2] == new[:2] == "B-" and old[2:] not in types and new[2:] not in old_types
        }
        self._rebuild_head(types, former_names)
        self.config.label2id = {label: index for index, label in enumerate(labels)}

    def _rebuild_head(self, types: Sequence[str], former_names: Mapping[str, str]) -> None:
        old, new = self.crf.states, States(types, self.config.tag_scheme, self.config.constrained)
        if old.names == new.names:
            return
        names = [name[:2] + former_names.get(name[2:], name[2:]) for name in new.names]
        sources, heads = [old.index.get(name, -1) for name in names], self.heads
        inner = [-1 if state < 0 else len(old) + state for state in sources]
        self._move_scores(self.state_axes.items(), sources + inner if heads > 1 else sources)
        self._move_scores([("crf.transitions", -2), ("crf.transitions", -1)], [*sources, len(old)])
        self.crf.states, self.config.head_types = new, new.types
        self.signature.copy_(self._signature())
        self._label_states = None
        if heads > 1:
            self.nest([name for name in types if former_names.get(name, name) in self.config.enclosing_types])

    def _move_scores(self, axes: Iterable[tuple[str, int]], sources: Sequence[int]) -> None:
        """Along each parameter's axis, take the entries `sources`, and zeros for -1."""
        rows = torch.tensor(sources, device=self.device)
        for name, axis in axes:
            parameter = self.get_parameter(name)
            moved = parameter.data.index_select(axis, rows.clamp(min=0))
            parameter.data = moved.index_fill(axis, (rows < 0).nonzero().flatten(), 0)
            parameter.grad = None

    def label_states(self) -> np.ndarray:
        """[labels, states]: which states spell each label of `config.id2label`."""
        labels = self.labels
        if self._label_states is None or self._label_states[0] != labels:
            if set(types_of(labels)) != set(self.crf.states.types):
                raise ValueError(
                    f"id2label is {labels}, but the head was built for {self.crf.states.types}. "
                    "Pass id2label to from_pretrained, or call model.relabel(labels)."
                )
            self._label_states = labels, self.crf.states.of_labels(labels)
        return self._label_states[1]

    def crf_output(
        self,
        emissions: Tensor,
        mask: Tensor,
        labels: Tensor | None = None,
        unmarked_tags: Tensor | None = None,
        blank: Tensor | None = None,
        inside_word: Tensor | None = None,
        skipped: Tensor | None = None,
        inner_tags: Tensor | None = None,
        teacher_emissions: Tensor | None = None,
    ) -> TokenClassifierOutput:
        """
        Args:
            emissions: [batch, length, states].
            mask: [batch, length], true for real tokens.
            labels: [batch, length] BIO label ids, with -100 wherever the label is unknown.
            unmarked_tags: [batch, labels], 1 for the labels that may hide behind an O in that sentence.
                Trainer would demand an argument with "label" in its name, and compute no metrics without it.
            blank: [batch, length], true where no decoded span may start or end.
            inside_word: [batch, length], 1 where a token continues the word of the token before it. A word that has a
                label on its first token and -100 on all the others has that label throughout.
            skipped: [batch, length], true for the real tokens that the CRF passes over, such as white space.
            inner_tags: [batch, length, levels], label ids as in `labels`, for each level below the outermost.
            teacher_emissions: [batch, length, states], soft labels from a CRF with the same states and transitions,
                which must then be frozen. They count where `labels` leave a choice, and NaN says that there are none.

        Returns:
            `loss`, the mean over sentences, and `logits` [batch, length, labels], whose argmax is the Viterbi path and
            whose softmax holds the marginals, of the outermost level. A training step returns the loss alone.
        """
        loss, read = None, mask if skipped is None else mask & ~skipped
        emissions, added = emissions[..., : len(self.crf.states)], emissions[..., len(self.crf.states) :]
        if labels is not None:
            levels = [labels, *(() if inner_tags is None else inner_tags.unbind(-1))]
            ids = np.stack([self._label_ids(level, mask, read, inside_word) for level in levels])
            allowed = self._allowed_states(ids, read, unmarked_tags)
            loss = self.crf.negative_log_likelihood(emissions, read, allowed[0], teacher_emissions)
            if inner_tags is not None:
                if self.heads == 1:
                    raise ValueError("The labels are nested, but the model is flat. Call model.nest(enclosing_types).")
                loss = loss + self._inner_loss(emissions[read].float() + added[read], ids, allowed)
            loss = loss / len(labels)
            if self.training and loss.requires_grad:
                return TokenClassifierOutput(loss=loss)

        rows, bounds = flatten(emissions, read)
        if blank is not None:
            self.crf.states.keep_edges_off(rows, blank[read].cpu().numpy())
        label_states = self.label_states()
        rows[:, ~label_states.any(0)] = -np.inf  # a type that has B-X and no I-X is one token long
        path, marginals = self.crf.decode(rows, bounds)
        by_label = np.einsum("ts,ls->tl", marginals, label_states)  # not BLAS, whose threads would fight torch's
        decoded = pipeline_logits(by_label, label_states.argmax(0)[path])
        if not torch.equal(read, mask):
            decoded = fill_skipped(decoded, bounds, read[mask].cpu().numpy(), self.labels)
        logits = unflatten(decoded, mask).to(emissions.device)
        if emissions.requires_grad:
            logits = _NotTrainable.apply(logits, emissions)
        return TokenClassifierOutput(loss=loss, logits=logits)

    def _label_ids(self, labels: Tensor, mask: Tensor, read: Tensor, inside_word: Tensor | None) -> np.ndarray:
        """Of the tokens that are read."""
        if labels.shape != mask.shape:
            raise ValueError(f"Expected one label a token, {list(mask.shape)}, got {list(labels.shape)}.")
        label_states, real = self.label_states(), mask.cpu().numpy()
        ids = labels.cpu().numpy()[real]
        if (stray := (ids != UNKNOWN_LABEL) & ((ids < 0) | (ids >= len(label_states)))).any():
            raise ValueError(f"Label id {ids[stray][0]} is not in id2label, which has {len(label_states)} labels.")
        if inside_word is not None:
            continues = inside_word.bool().cpu().numpy() & (real.cumsum(1) > 1)  # a window may begin inside a word
            ids = label_whole_words(ids, continues[real], self.labels)
        skipped = ~read.cpu().numpy()[real]
        return begin_after_skipped(ids, skipped, self.labels)[~skipped]

    def _allowed_states(self, ids: np.ndarray, read: Tensor, unmarked_tags: Tensor | None) -> np.ndarray:
        """[levels, tokens, states]: the states that agree with the label `ids` [levels, tokens]."""
        label_states, known = self.label_states(), ids != UNKNOWN_LABEL
        allowed = label_states[ids * known] | ~known[..., None]
        if unmarked_tags is not None:
            hidden = unmarked_tags.bool().cpu().numpy() @ label_states
            allowed |= hidden[read.cpu().numpy().nonzero()[0]] & (ids == self.labels.index(OUTSIDE))[..., None]
        return allowed

    def _inner_loss(self, emissions: Tensor, ids: np.ndarray, allowed: np.ndarray) -> Tensor:
        """Each enclosing entity, of any level, is a sequence whose labels are those of the next level."""
        tags = np.array([*self.labels, OUTSIDE])[np.where(ids == UNKNOWN_LABEL, -1, ids)]
        above, continues = tags[:-1].ravel(), np.char.startswith(tags, "I-")
        places = np.flatnonzero(np.isin(above, bio_labels(self.config.enclosing_types)[1:]))
        firsts = np.flatnonzero(~continues[:-1].ravel()[places] | (np.diff(places, prepend=-2) > 1))
        bounds, below = np.append(firsts, len(places)), places + ids.shape[1]
        allowed = allowed.reshape(-1, allowed.shape[-1])[below]
        # Less its skipped tokens, an entity may be no longer than the one inside it. That one teaches nothing.
        fills = (np.add.reduceat(~continues.ravel()[below], firsts) == 1) & (tags.ravel()[below[firsts]] != OUTSIDE)
        allowed[np.repeat(fills, np.diff(bounds))] = True
        states = InnerStates(self.crf.states.types, self.config.tag_scheme)
        return self.crf.inner_negative_log_likelihood(states, emissions[places % ids.shape[1]], bounds, allowed)
