"""What is wrong with a corpus, collected so that one message shows the count and the places."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)
SHOWN = 10
UNCHANGED = ("keep", "skip")


def first_few(places: list[str]) -> str:
    more = [f"and {len(places) - SHOWN:,} more"] if len(places) > SHOWN else []
    return "".join(f"\n  {place}" for place in places[:SHOWN] + more)


def other_spellings(types: Iterable[str], known: Iterable[str] = ()) -> Iterator[tuple[str, str]]:
    """The pairs of types that differ only in letter case, from each other or from one that is `known`."""
    spellings = {name.casefold(): name for name in known}
    for name in sorted(types):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            yield other, name


class Problems:
    """Each problem is a `kind`, such as "nested spans", and a place that starts with its file and line."""

    def __init__(
        self, strict: bool = False, skip_bad_spans: bool = False, unchanged: str | None = None, texts_only: bool = False
    ) -> None:
        if unchanged not in (*UNCHANGED, None):
            raise ValueError(f"unchanged must be one of {', '.join(UNCHANGED)}, not {unchanged!r}")
        self.strict = strict
        self.skip_bad_spans = skip_bad_spans
        self.unchanged = unchanged
        self.texts_only = texts_only  # no label will be used, so a text need not be annotated
        self.warnings: defaultdict[str, list[str]] = defaultdict(list)
        self.errors: defaultdict[str, list[str]] = defaultdict(list)

    def note(self, kind: str, *places: str) -> None:
        if places:
            self.warnings[kind] += places

    def error(self, kind: str, *places: str) -> None:
        if places:
            self.errors[kind] += places

    def repair(self, kind: str, remedy: str, *places: str) -> None:
        if self.strict:
            self.error(f"{kind}, refused by --strict", *places)
        else:
            self.note(f"{kind}, {remedy}", *places)

    def bad_span(self, place: str) -> None:
        if self.skip_bad_spans:
            self.note("bad spans, left unlabelled", place)
        else:
            self.error("bad spans (correct them, or leave them unlabelled with --skip-bad-spans)", place)

    def keeps_unchanged(self, place: str) -> bool:
        """For a text whose labels are right if somebody has read it, which its file does not say."""
        kind = "texts whose pre-annotations nobody may have reviewed"
        if self.unchanged == "keep" or self.texts_only:
            return True
        if self.unchanged == "skip":
            self.note(f"{kind}, skipped", place)
        else:
            advice = "if all were, as in an export of approved documents only, add --unchanged keep"
            self.error(f"{kind} ({advice}; otherwise --unchanged skip)", place)
        return False

    @contextmanager
    def of_record(self, place: str) -> Iterator[None]:
        """A record of the wrong shape is one error among others, and reading goes on."""
        try:
            yield
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            fault = f"a span or annotation has no {error}" if isinstance(error, KeyError) else error
            self.error("records that cannot be read", f"{place}: {fault}")

    def report(self) -> None:
        """Raise the errors as one ValueError or, if there are none, log the warnings."""
        found = self.errors or self.warnings
        messages = [f"{len(places):,} {kind}:{first_few(places)}" for kind, places in found.items()]
        if self.errors:
            raise ValueError("\n".join(messages))
        for message in messages:
            logger.warning(message)
