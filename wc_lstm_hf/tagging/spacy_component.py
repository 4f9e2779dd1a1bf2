"""The spaCy component `wc_lstm`. Its entry point makes every spaCy pipeline import this module, so it loads little."""

import shutil
import weakref
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING, Any

import numpy as np
import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

if TYPE_CHECKING:
    from .decoding import ScoredSpans
    from .tagger import Tagger

SCORE = "wc_lstm_score"
Span.set_extension(SCORE, default=None, force=True)
# What spaCy keeps about a token and about a Doc, apart from words and spans. A token's pieces differ in the first six.
TOKEN_FIELDS: list[int | str] = ["HEAD", "DEP", "SENT_START", "ENT_IOB", "LEMMA", "NORM"]
TOKEN_FIELDS += ["TAG", "POS", "MORPH", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"]
DOC_FIELDS = ["tensor", "cats", "sentiment", "has_unknown_spaces", "noun_chunks_iterator", "_context"]
DOC_FIELDS += ["user_data", "user_hooks", "user_token_hooks", "user_span_hooks"]
BEGINS, CONTINUES = 3, 1  # as ENT_IOB


@Language.factory("wc_lstm", assigns=["doc.ents", "doc.spans", f"span._.{SCORE}"], retokenizes=True)
def make_component(
    nlp: Language,
    name: str,
    model: str = "ner",
    dictionary: str | None = None,
    threshold: float = 0.0,
    types: list[str] | None = None,
    threads: int | None = None,
    nested: bool = False,
    overwrite_ents: bool = False,
) -> "Component":
    options = {"threshold": threshold, "types": types, "threads": threads}
    return Component(name, model, dictionary, options, nested, overwrite_ents)


class Component:
    """Puts all that a `Tagger` finds in `doc.spans[name]`, and in `doc.ents` what overlaps nothing there."""

    def __init__(
        self, name: str, model: str, dictionary: str | None, options: Mapping[str, Any], nested: bool, overwrite: bool
    ) -> None:
        self.name, self.model, self.dictionary, self.options = name, model, dictionary, options
        self.nested, self.overwrite = nested, overwrite

    @cached_property
    def tagger(self) -> "Tagger":
        """Loaded late: a saved pipeline has its own copy, and its config may name files of another machine."""
        return self._load(self.model, self.dictionary)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            yield from map(self._annotate, batch, self.tagger.spans([doc.text for doc in batch], nested=self.nested))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        copy(self.tagger).save_pretrained(path, overwrite=True)  # a copy, or it would need that folder from now on

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Component":
        self.tagger = self._load(Path(path))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return srsly.msgpack_dumps({file.name: file.read_bytes() for file in sorted(Path(folder).iterdir())})

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> "Component":
        folder = Path(mkdtemp(prefix="wc_lstm_hf-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)  # until then, saving copies from it
        for name, file in dict(srsly.msgpack_loads(content)).items():
            (folder / Path(name).name).write_bytes(file)
        return self.from_disk(folder)

    def _load(self, model: str | Path, dictionary: str | None = None) -> "Tagger":
        from .tagger import Tagger

        return Tagger.from_pretrained(model, dictionary=dictionary, **self.options)

    def _annotate(self, doc: Doc, found: "ScoredSpans") -> Doc:
        _split_tokens(doc, {edge for span in found for edge in (span.start, span.end)})
        spans = []
        for (start, end, label), score in sorted(found.items(), key=lambda item: (item[0].start, -item[0].end)):
            if span := doc.char_span(start, end, label, alignment_mode="contract"):  # the space after a token is none
                span._.set(SCORE, score)
                spans.append(span)
        doc.spans[self.name] = spans
        doc.ents = tuple(_first_to_claim([*spans, *doc.ents] if self.overwrite else [*doc.ents, *spans]))
        return doc


def _split_tokens(doc: Doc, edges: set[int]) -> None:
    """A span is made of whole tokens, and a word such as 北京市民 or 沪深 may hold more or less than one name.

    The Doc is filled again in place, as spaCy's retokenizer would pass over all of it for each split.
    """
    words, spaces, firsts = list[str](), list[bool](), [0]  # `firsts`: each token's first piece, and the end
    for token in doc:
        cuts = [cut for cut in range(1, len(token)) if token.idx + cut in edges]
        words += [token.text[start:end] for start, end in pairwise([0, *cuts, len(token)])]
        spaces += [False] * len(cuts) + [bool(token.whitespace_)]
        firsts.append(len(words))
    if len(words) == len(doc):
        return
    old, kept = doc.to_array(TOKEN_FIELDS).view(np.int64), {name: getattr(doc, name) for name in DOC_FIELDS}
    groups = dict(doc.spans)
    Doc.__init__(doc, doc.vocab, words, spaces)
    for name, value in kept.items():
        setattr(doc, name, value)
    owners = np.repeat(np.arange(len(old)), np.diff(firsts))
    is_piece = np.diff(firsts)[owners] > 1
    fields: Any = _inherited(doc, old[owners], owners, is_piece).view(np.uint64)  # spaCy's stub asks for signed ones
    doc.from_array(TOKEN_FIELDS, fields)
    if doc.tensor is not None and doc.tensor.size:
        doc.tensor = doc.tensor[owners]
        doc.tensor[is_piece] = 0
    for name, group in groups.items():
        for index, span in enumerate(group):
            group[index] = Span(
                doc, firsts[span.start], firsts[span.end], span.label, kb_id=span.kb_id, span_id=span.id
            )
        doc.spans[name] = group


def _inherited(doc: Doc, fields: np.ndarray, owners: np.ndarray, is_piece: np.ndarray) -> np.ndarray:
    """The `fields` of the new tokens' `owners`. A first piece takes its owner's place, and the others hang from it."""
    head, dep, sentence_start, iob, lemma, norm, *_ = fields.T
    places, firsts = np.arange(len(owners)), np.searchsorted(owners, owners)
    is_later = places > firsts
    head[:] = np.where(is_later, (firsts - places) * (dep != 0), np.searchsorted(owners, owners + head) - places)
    dep[is_later & (dep != 0)] = np.uint64(doc.vocab.strings.add("dep")).view(np.int64)
    sentence_start[is_later & (sentence_start == 1)] = 0
    iob[is_later & (iob == BEGINS)] = CONTINUES
    np.copyto(lemma, doc.to_array("ORTH").view(np.int64), where=is_piece & (lemma != 0))
    norm[is_piece] = 0
    return fields


def _first_to_claim(spans: Iterable[Span]) -> Iterator[Span]:
    taken: set[int] = set()
    for span in spans:
        if taken.isdisjoint(tokens := range(span.start, span.end)):
            taken.update(tokens)
            yield span
