"""Records, from JSON or from a dataset's rows: our own layout, `tokens` and `ner_tags`, doccano and CLUENER."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .drafts import UNLABELLED, Draft
from .label_studio import gather_tasks, is_task, read_task
from .offsets import ANY_UNIT, DOUBLE_WIDTH, Mark, measure
from .problems import Problems
from .tagged_tokens import Sentence, normal_tag, read_sentences

logger = logging.getLogger(__name__)

LOOKS_LIKE_JSON = re.compile(r"""\s*(\[\s*)?\{\s*["'}]""")
TEXT_KEYS = ("text", "data")
TAG_KEYS = ("ner_tags", "tags", "labels", "label")
LABEL_KEYS = ("spans", "entities", *TAG_KEYS, "annotations")
DOCCANO, DOCCANO_EXPORT = ("doccano",), ("doccano export",)  # stand in for units until the whole file is read


def parse_json(content: str, name: str) -> Iterator[tuple[int, Any]]:
    """The line and the value of each record, in JSON lines or in one JSON array."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,\ufeff]*")
    position, stop = 0, len(content.rstrip())
    if content.lstrip().startswith("[") and content.endswith("]", 0, stop):
        position, stop = content.index("[") + 1, stop - 1
    line, counted = 1, 0
    while (match := gap.match(content, position)) and match.end() < stop:
        line, counted = line + content.count("\n", counted, match.end()), match.end()
        try:
            record, position = decoder.raw_decode(content, match.end())
        except json.JSONDecodeError as error:
            raise ValueError(f"{name}:{line}: not valid JSON: {error}") from error
        except RecursionError as error:
            raise ValueError(f"{name}:{line}: the JSON is nested too deeply") from error
        yield line, record


def read_records(records: Iterable[tuple[int, Any]], name: str, offsets: str | None, problems: Problems) -> list[Draft]:
    items: list[Draft | Sentence] = []
    for line, record in gather_tasks(records):
        try:
            if item := _read_record(record, name, line, offsets, problems):
                items.append(item)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            fault = f"a span or annotation has no {error}" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"{name}:{line}: {fault}") from error
    tagged = read_sentences([item for item in items if isinstance(item, Sentence)], problems)
    drafts = [next(tagged) if isinstance(item, Sentence) else item for item in items]
    unit = offsets or _doccano_unit([draft for draft in drafts if draft.units in (DOCCANO, DOCCANO_EXPORT)])
    return [draft._replace(units=(unit,)) if draft.units in (DOCCANO, DOCCANO_EXPORT) else draft for draft in drafts]


def _read_record(record: Any, name: str, line: int, offsets: str | None, problems: Problems) -> Draft | Sentence | None:
    place = f"{name}:{line}"
    if not isinstance(record, dict):
        raise ValueError(f"expected an object with a text and its spans, but found {str(record)[:80]}")
    if is_task(record):
        return read_task(record, place, problems)
    record = {key.lower(): value for key, value in record.items() if value is not None}
    text = _first(record, TEXT_KEYS)
    types = record.get("unlabelled_types", [])
    if not (isinstance(types, list) and all(isinstance(each, str) for each in types)):
        raise ValueError('"unlabelled_types" must be a list of type names')
    tokens = record.get("tokens", text)
    # Beside its tags, a dataset such as WikiANN has "spans" that only repeat them in words.
    key = _label_key({key: record[key] for key in (TAG_KEYS if text is None else LABEL_KEYS) if key in record}, tokens)
    if key is None or tokens is None:
        raise ValueError(
            f'expected "text" with "spans", "entities" or "label", or else "tokens" with "ner_tags", '
            f"but found {', '.join(map(json.dumps, record)) or 'no fields'}"
        )
    labels = record[key]
    if not isinstance(labels, list | dict):
        raise ValueError(f'"{key}" must hold spans or tags, but is {str(labels)[:80]!r}')
    if text is None or isinstance(text, list) or (labels and _are_tags(labels)):
        if not tokens and not labels:
            return Draft(place, "", [])
        return _read_tagged(tokens, labels, name, line)._replace(
            text=text if isinstance(text, str) else None, unlabelled_types=types
        )
    if not isinstance(text, str):
        raise ValueError(f"the text must be a string, but is {str(text)[:80]}")

    marks = _cluener_marks(labels) if isinstance(labels, dict) else [_mark(span) for span in labels]
    units: tuple[str, ...] = (offsets or "code-points",)
    if marks and all(mark.quote is not None for mark in marks):
        units = ANY_UNIT
    elif marks and _is_doccano(record, key):
        units = DOCCANO_EXPORT if "id" in record else DOCCANO
    marks += [_mark(region, UNLABELLED) for region in record.get("unlabelled", [])]
    return Draft(place, text, marks, types, units)


def _label_key(fields: dict[str, Any], tokens: Any) -> str | None:
    """Spans, or else a tag for each token, or else an empty field. Other strings, such as topics, are metadata."""
    spans = [key for key, value in fields.items() if value and isinstance(value, list | dict) and not _are_tags(value)]
    if len(spans) > 1 and fields[spans[0]] != fields[spans[1]]:
        raise ValueError(f'both "{spans[0]}" and "{spans[1]}" hold spans. Keep one')
    lists = {key: len(value) for key, value in fields.items() if isinstance(value, list)}
    tags = [key for key, length in lists.items() if isinstance(tokens, str | list) and length == len(tokens)]
    empty = [key for key in lists if key in ("spans", "entities", "label") and not lists[key]]
    return next(iter([*spans, *tags, *empty, *filter(fields.get, fields), *fields]), None)


def _is_doccano(record: dict[str, Any], key: str) -> bool:
    first = record[key][0]
    return "start_offset" in first or (isinstance(first, list) and (key in ("label", "labels") or "cats" in record))


def _first(record: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _are_tags(labels: Any) -> bool:
    return isinstance(labels, list) and all(isinstance(label, str | int) for label in labels)


def _read_tagged(tokens: Any, written: Any, name: str, line: int) -> Sentence:
    if len(tokens) != len(written):
        raise ValueError(f"{len(tokens)} tokens, but {len(written)} tags")
    if not all(isinstance(token, str) for token in tokens):
        raise ValueError("tokens must be strings")
    tags = []
    for value in written:
        if isinstance(value, int):
            raise ValueError("the tags are numbers without names. Use tags such as B-PER, or a ClassLabel feature")
        if not (isinstance(value, str) and (tag := normal_tag(value))):
            raise ValueError(f"expected a tag such as O or B-PER, but found {value!r}")
        tags.append(tag)
    return Sentence(name, [line] * len(tokens), [token or " " for token in tokens], tags)


def _mark(span: Any, label: Any = None) -> Mark:
    quote = None
    if isinstance(span, dict):
        start, end = _first(span, ("start", "start_offset")), _first(span, ("end", "end_offset"))
        label = label or _first(span, ("label", "entity_group", "type"))
        quote = _first(span, ("word", "text"))
    elif isinstance(span, list) and len(span) == (2 if label else 3):
        start, end, label = *span[:2], label or span[2]
    else:
        start = end = None
    if not (type(start) is type(end) is int and isinstance(label, str | int) and str(label).strip()):
        raise ValueError(f"a span needs a whole-number start and end, and a label, but found {str(span)[:120]}")
    return Mark(start, end, str(label).strip(), None if quote is None else str(quote))


def _cluener_marks(labels: dict[str, Any]) -> list[Mark]:
    """{type: {quote: [[start, end], ...]}}, where the end is the last character."""
    if not all(isinstance(quotes, dict) for quotes in labels.values()):
        raise ValueError("expected a list of spans, or CLUENER's {type: {text: [[start, end]]}}")
    found = [
        (_mark(pair, label), quote) for label in labels for quote, pairs in labels[label].items() for pair in pairs
    ]
    return [mark._replace(end=mark.end + 1, quote=quote) for mark, quote in found]


def _doccano_unit(drafts: list[Draft]) -> str:
    """doccano counts UTF-16 units, scripts that write its layout count code points, and neither quotes the text."""
    differing = [
        (draft, as_points, as_units)
        for draft in drafts
        if DOUBLE_WIDTH.search(draft.text)
        and (as_points := measure(draft.text, draft.marks, "code-points"))
        != (as_units := measure(draft.text, draft.marks, "utf-16"))
    ]
    if not differing:
        return "code-points"
    balance = sum(as_points.count(None) - as_units.count(None) for _, as_points, as_units in differing)
    if balance:
        return "utf-16" if balance > 0 else "code-points"
    draft, as_points, as_units = differing[0]
    pair = next(pair for pair in zip(as_points, as_units, strict=True) if pair[0] != pair[1])
    by_points, by_units = (draft.text[span.start : span.end] if span else "" for span in pair)
    choice = f"a span is {by_units!r} with --offsets utf-16, and {by_points!r} with --offsets code-points"
    if draft.units == DOCCANO:
        raise ValueError(f"{draft.place}: after an emoji or rare character, {choice}. Choose one")
    logger.warning(f"{draft.place}: reading offsets as UTF-16, as doccano counts them: {choice}")
    return "utf-16"
