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

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

if TYPE_CHECKING:
    from .decoding import ScoredSpans
    from .tagger import Tagger

SCORE = "wc_lstm_score"
Span.set_extension(SCORE, default=None, force=True)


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
    """A span is made of whole tokens, and a word such as 北京市民 or 沪深 may hold more or less than one name."""
    count = len(doc)
    with doc.retokenize() as retokenizer:
        for token in doc:
            if cuts := [cut for cut in range(1, len(token)) if token.idx + cut in edges]:
                pieces = [token.text[start:end] for start, end in pairwise([0, *cuts, len(token)])]
                # The first piece takes the token's place in the sentence, and the others hang from it.
                heads: list[Any] = [(token, piece) for piece in range(len(pieces))]
                attrs: dict[str | int, Any] = {"SENT_START": [1] + [0] * len(cuts)} if token.is_sent_start else {}
                if token.has_dep():
                    heads, attrs = [token.head] + [token] * len(cuts), {"DEP": [token.dep_] + ["dep"] * len(cuts)}
                retokenizer.split(token, pieces, heads, attrs)
    if len(doc) > count:  # the retokenizer leaves other components' spans with their old token numbers
        for group in doc.spans.values():
            for index, old in enumerate(group):
                group[index] = doc.char_span(old.start_char, old.end_char, old.label, old.kb_id, span_id=old.id) or old


def _first_to_claim(spans: Iterable[Span]) -> Iterator[Span]:
    taken: set[int] = set()
    for span in spans:
        if taken.isdisjoint(tokens := range(span.start, span.end)):
            taken.update(tokens)
            yield span
