"""Text of any length as windows of a teacher's subword tokens, and the way back to characters."""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

WINDOW_TOKENS = 512


class Unit(NamedTuple):
    """What carries one label: a token, or the subwords of one Latin word or number, of which the first speaks."""

    token: int
    start: int
    end: int


class Window(NamedTuple):
    owner: int  # which text it is from
    input_ids: list[int]
    units: list[Unit]


def _is_latin(character: str) -> bool:
    return character.isalnum() and unicodedata.normalize("NFKC", character)[0] < "\u0250"


def _units(text: str, offsets: Sequence[tuple[int, int]]) -> list[Unit]:
    units: list[Unit] = []
    for token, (start, end) in enumerate(offsets):
        start += len(text[start:end]) - len(text[start:end].lstrip())
        if start == end:  # a special token, or a space
            continue
        shares_a_character = units and start < units[-1].end  # byte-level tokens
        if shares_a_character or (
            units and start == units[-1].end and all(map(_is_latin, text[start - 1 : start + 1]))
        ):
            units[-1] = units[-1]._replace(end=end)
        else:
            units.append(Unit(token, start, end))
    return units


def cut_windows(texts: Sequence[str], model: Any, tokenizer: Any) -> list[Window]:
    """In order. A long text's windows overlap by a quarter."""
    # RoBERTa's position table has two entries that no token can use.
    positions = getattr(model.config, "max_position_embeddings", WINDOW_TOKENS + 2) - 2
    length = min(WINDOW_TOKENS, tokenizer.model_max_length, positions)
    encoded = tokenizer(
        list(texts),
        truncation=True,
        max_length=length,
        stride=length // 4,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        split_special_tokens=True,
    )
    columns = encoded["overflow_to_sample_mapping"], encoded["input_ids"], encoded["offset_mapping"]
    return [Window(owner, ids, _units(texts[owner], offsets)) for owner, ids, offsets in zip(*columns, strict=True)]
