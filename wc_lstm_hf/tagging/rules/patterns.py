"""A dictionary's regular expressions. They are written in Python's syntax, and run on RE2, whose time is linear."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from string import ascii_letters, digits
from typing import Any

import numpy as np

from ...corpora.dictionaries import INVISIBLE
from ...models.folding import CODE_POINTS, to_text

# One search is linear, but each may read to the end. So a long text is searched in windows that overlap.
WINDOW, OVERLAP = 2048, 256
RE2_MEMORY = 64 * 2**20
FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
INLINE_FLAGS = re.compile(r"^(?:\(\?[aimsux]+\))+")
ESCAPE = r"\\u\w{4}|\\U\w{8}|\\."
PART = rf"\[\^?\]?(?:\\.|[^\]\\])*\]|{ESCAPE}|\{{,\d*\}}|\(\?#[^)]*\)"  # those that RE2 may spell differently
NARROW = {ord(character) + 0xFEE0: character for character in ascii_letters + digits}
WIDE, SURROGATE = re.compile("[０-９Ａ-Ｚａ-ｚ]"), re.compile("[\ud800-\udfff]")


class Patterns:
    """The search for some numbered patterns. Those that RE2 lacks the means for, such as a lookbehind, run on `re`."""

    def __init__(self, numbers: Mapping[re.Pattern[str], int]) -> None:
        self.numbers = numbers

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return Patterns, (self.numbers,)

    @cached_property
    def _engines(self) -> tuple[Any, list[tuple[Any, int]], list[tuple[Any, int]]]:
        """A set that tells in one pass which of the linear patterns a text holds, those patterns, and the others."""
        import re2

        screen, linear, others = re2.Set.SearchSet(_options()), [], []
        for pattern, number in self.numbers.items():
            try:
                linear.append((_on_re2(pattern), number))
                screen.Add(linear[-1][0].pattern)
            except ValueError:
                others.append((pattern, number))
        try:
            screen.Compile()
        except re2.error as error:
            raise ValueError(f"The dictionary's patterns need more than {RE2_MEMORY >> 20} MB. Use fewer.") from error
        return screen, linear, others

    def find(self, texts: Sequence[str]) -> Iterator[tuple[int, int, int]]:
        """The start and end of each match in the concatenated texts, without white space there, and its number."""
        screen, linear, others = self._engines
        for offset, window in _windows(texts):
            for text in (window, window.translate(NARROW)) if WIDE.search(window) else (window,):
                for pattern, number in [linear[each] for each in sorted(screen.Match(text) or ())] + others:
                    for match in pattern.finditer(text):
                        if word := match[0].lstrip():
                            start = offset + match.end() - len(word)
                            yield start, start + len(word.rstrip()), number


def with_inline_flags(pattern: re.Pattern[str]) -> re.Pattern[str]:
    """The same pattern, with a source that says all of it and that a cell of a file can hold."""
    letters = "".join(letter for letter, flag in FLAGS.items() if pattern.flags & flag and letter != "x")
    source = INLINE_FLAGS.sub("", pattern.pattern)
    if pattern.flags & re.VERBOSE:
        source = re.sub(rf"(?s)({PART})|\s+|#[^\n]*", r"\1", source)

    def escaped(match: re.Match[str]) -> str:
        character = match[0][-1]
        is_fragile = character.isspace() and (character != " " or match.start() == 0 or match.end() == len(source))
        return f"\\u{ord(character):04x}" if is_fragile or INVISIBLE.match(character) else match[0]

    return re.compile(f"(?{letters})" * bool(letters) + re.sub(r"(?s)\\?.", escaped, source))


def check_linear(pattern: re.Pattern[str], place: str) -> None:
    try:
        _on_re2(pattern)
    except ValueError as error:
        raise ValueError(
            f"{place}: a file's patterns run on RE2, which refuses {pattern.pattern!r:.80} ({error}). "
            "It has no lookaround or backreference. A match never cuts a run of letters and digits anyway."
        ) from error


def _windows(texts: Sequence[str]) -> Iterator[tuple[int, str]]:
    offset = 0
    for text in texts:
        for start in range(0, max(len(text) - OVERLAP, 1), WINDOW - OVERLAP):
            yield offset + start, SURROGATE.sub("\ufffd", text[start : start + WINDOW])  # RE2 reads UTF-8
        offset += len(text)


def _options() -> Any:
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, RE2_MEMORY
    return options


@lru_cache(4096)
def _on_re2(pattern: re.Pattern[str]) -> Any:
    import re2

    def respelt(part: str, in_class: bool = False) -> str:
        if part[0] == "[":
            return re.sub(rf"(?s){ESCAPE}", lambda escape: respelt(escape[0], in_class=True), part)
        if part[0] != "\\":
            return "{0" + part[1:] if part[0] == "{" else ""
        if part[1] in "dDsSwW":
            ranges = _ranges(part, pattern.flags & re.ASCII)
            return ranges if in_class else f"[{ranges}]"
        if part[1] in "uU":
            return rf"\x{{{part[2:]}}}"
        return r"\z" if part == r"\Z" else part if part.isascii() else part[1]

    letters = "".join(letter for letter in "ims" if pattern.flags & FLAGS[letter])
    source = re.sub(f"(?s){PART}", lambda part: respelt(part[0]), INLINE_FLAGS.sub("", pattern.pattern))
    try:
        return re2.compile(f"(?{letters}:{source})", _options())
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")[:80]) from error


@cache
def _ranges(escape: str, flags: int) -> str:
    """What Python means by a class such as \\w, which in RE2 is ASCII alone."""
    runs = re.finditer(f"{escape}+", to_text(np.arange(CODE_POINTS, dtype=np.uint32)), flags)
    return "".join(rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in runs)
