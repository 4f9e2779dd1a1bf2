"""The raw text, in passages, less the blocks that are reserved for our own dev and test sets."""

import lzma
import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

LONGEST = 120
SENTENCE = re.compile(r".+?(?:[。！？!?]+[”’」』）)]*|$)")
CLAUSES = re.compile(rf".{{1,{LONGEST - 1}}}(?:[，,；;：]|$)|.{{1,{LONGEST}}}")
BLOCK_LINES, MOST_BLOCKS, BLOCK_SHARE = 10, 120, 0.025
NEWS = ["news_crud_2023", "news_events", "news_xinwen_lianbo"]  # of the unlicensed text


def sources(data: Path, terms: str) -> list[str]:
    """The files of "open" or of "unlicensed" text, named as in "open/laws"."""
    return sorted(f"{terms}/{file.name.split('.')[0]}" for file in (data / "raw" / terms).glob("*.txt.xz"))


def cut(line: str) -> list[str]:
    """A short line whole, and a long one by sentence."""
    sentences = [line] if len(line) <= LONGEST else SENTENCE.findall(line)
    return [part.strip() for sentence in sentences for part in CLAUSES.findall(sentence) if part.strip()]


@cache
def _lines(data: Path, source: str) -> tuple[list[str], list[list[str]]]:
    """The free lines, and the reserved blocks: runs of lines, as neighbours share their names."""
    lines = lzma.decompress((data / "raw" / f"{source}.txt.xz").read_bytes()).decode().split("\n")
    blocks = len(lines) // BLOCK_LINES
    chosen = random.Random(source).sample(range(blocks), min(MOST_BLOCKS, round(blocks * BLOCK_SHARE)))
    taken = set(chosen)
    free = [line for number, line in enumerate(lines) if number // BLOCK_LINES not in taken]
    return free, [lines[block * BLOCK_LINES : (block + 1) * BLOCK_LINES] for block in chosen]


def reserved_blocks(data: Path, source: str) -> Iterator[list[str]]:
    return ([passage for line in block for passage in cut(line)] for block in _lines(data, source)[1])


def passages(data: Path, source: str) -> list[str]:
    """Without repeats. They may still overlap a dev or test set: pass them through `held_out.usable`."""
    return list(dict.fromkeys(passage for line in _lines(data, source)[0] for passage in cut(line)))


def sample(texts: list[str], characters: int) -> list[str]:
    """The same random choice of about that many characters each time, and a part of any larger one."""
    share = characters / max(sum(map(len, texts)), 1)
    return random.Random(0).sample(texts, len(texts))[: round(len(texts) * share)]
