"""Records, from JSON or from a dataset's rows: a text with its spans, or tokens with their tags."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, cast

from ..example import UNLABELLED, Draft, Origin, RawSpan
from ..offsets import CODE_POINTS, UNITS, UTF_16
from ..problems import Problems
from . import doccano
from .label_studio import Record, is_task, read_tasks, unlabelled_types
from .tagged_tokens import TaggedTokens, normal_tag, read_tagged

# The keys, in lower case, of the layouts in docs/data.md. Scripts mix them, so any goes with any other.
TEXT = ("text", "originaltext", "content", "sentence", "data")
LABELS = ("ner_tags", "spans", "entities", "outputs", "entity", "annotations", "labels", "label", "tags")
# Those of a span. One that is a list has positions: start, end, label or start, end, quote, label.
START, END = ("start", "start_idx", "start_pos", "start_offset", 0), ("end", "end_idx", "end_pos", "end_offset", 1)
LABEL, QUOTE = ("label", "entity_group", "type", "label_type", 3, 2), ("text", "word", "entity", 2)
WHOLE_NUMBER = re.compile(r"[0-9]{1,15}(\.0)?")  # pandas and spreadsheets write 2 as 2.0 or "2"
LOOKS_LIKE_JSON = re.compile(r"""\s*(\[\s*)?\{\s*["'}]""")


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


def read_records(numbered: Iterable[tuple[int, Any]], name: str, problems: Problems) -> list[Draft]:
    records = list(numbered)
    if any(is_task(record) and doccano.OFFSETS_NOTE not in record for _, record in records):
        return read_tasks(records, name, problems)
    items: list[tuple[Draft | TaggedTokens, Origin]] = []
    for line, record in records:
        with problems.of_record(f"{name}:{line}"):
            if not isinstance(record, dict):
                raise ValueError(f"expected an object with a text and its spans, but found {str(record)[:80]}")
            if record.get(doccano.OFFSETS_NOTE):
                draft = cast(Draft, _read_record(_fields(doccano.own_fields(record)), name, line))
                if not doccano.may_be_unreviewed(record, draft.spans) or problems.keeps_unchanged(draft.place):
                    items.append((draft._replace(units=UTF_16), _origin(record)))
            elif record.get("answer") in ("reject", "ignore") or record.get("labeled") is False:
                problems.note("records that were rejected, ignored or not annotated, skipped", f"{name}:{line}")
            else:
                items.append((_read_record(_fields(record), name, line), _origin(record)))
    tagged = read_tagged([item for item, _ in items if isinstance(item, TaggedTokens)], problems)
    return [
        (next(tagged) if isinstance(item, TaggedTokens) else item)._replace(origin=origin) for item, origin in items
    ]


def _origin(record: Record) -> Origin:
    """The fields that hold neither the text nor its labels. Spans with scores are predictions."""
    labels = _labels(fields := _fields(record))
    text = next((key for key in TEXT if key in fields), None)
    read = {text, *labels, "tokens", "ends", "unlabelled", "unlabelled_types", *doccano.NOTES}
    is_predicted = any(isinstance(span, dict) and "score" in span for each in labels.values() for span in each)
    return Origin({key: value for key, value in record.items() if key.lower() not in read}, is_predicted)


def _labels(record: Record) -> Record:
    """Beside its spans or tags, a record may have topics, or like WikiANN "spans" that repeat its tags in words."""
    found = {key: record[key] for key in LABELS if isinstance(record.get(key), list | dict)}
    return {
        key: value
        for key, value in found.items()
        if key == "ner_tags" or not value or _are_spans(value) or any(normal_tag(str(tag)) for tag in value)
    }


def _read_record(record: Record, name: str, line: int) -> Draft | TaggedTokens:
    text, labels = _first(record, TEXT), _labels(record)
    spans = {key: value for key, value in labels.items() if _are_spans(value)}
    tags: list[Any] = next((value for key, value in labels.items() if value and key not in spans), [])
    # Prodigy leaves out the key where a text has no entities.
    if isinstance(text, str) and (spans or (not tags and (labels or record.get("answer") == "accept"))):
        return _with_spans(record, text, spans, f"{name}:{line}")
    if not (isinstance(tokens := record.get("tokens", text), str | list) and (tags or tokens == [])):
        raise ValueError(
            'expected "text" with a list of "spans", "entities" or "label", or else "tokens" with "ner_tags", '
            f"but found {json.dumps(record, ensure_ascii=False, default=str)[:120]}"
        )
    if len(tokens) != len(tags):
        raise ValueError(f"{len(tokens)} tokens, but {len(tags)} tags")
    if record.get("unlabelled"):
        raise ValueError(f'"unlabelled" goes with spans. Among tags, write {UNLABELLED} for each unknown one')
    if not all(isinstance(token, str) for token in tokens):
        raise ValueError("tokens must be strings")
    tokens, text = [token or " " for token in tokens], text if isinstance(text, str) else None
    return TaggedTokens(name, [line] * (len(tags) or 1), tokens, list(map(_tag, tags)), text, unlabelled_types(record))


def _with_spans(record: Record, text: str, lists: Record, place: str) -> Draft:
    key, stated = next(iter(lists.items()), ("", []))
    if any(other != stated for other in lists.values()):
        raise ValueError(f"both {' and '.join(map(json.dumps, lists))} hold spans. Keep one")
    stated, tokens = _listed(stated), record.get("tokens")
    spans = [*map(_span, stated), *(_span(region, UNLABELLED) for region in record.get("unlabelled", []))]
    has_doccanos_rows = key in ("label", "labels") or "cats" in record
    is_doccano = any(has_doccanos_rows if isinstance(span, list) else "start_offset" in span for span in stated)
    units = () if record.get("ends") == "exclusive" else UNITS if is_doccano else CODE_POINTS  # `convert` states it
    words = tokens if isinstance(tokens, list) and all(isinstance(token, str) for token in tokens) else []
    return Draft(place, text, spans, unlabelled_types(record), units, tokens=words)


def _fields(record: dict[Any, Any]) -> dict[Any, Any]:
    return {key.lower() if isinstance(key, str) else key: value for key, value in record.items() if value is not None}


def _first(fields: dict[Any, Any], keys: Iterable[Any]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _are_spans(value: list[Any] | Record) -> bool:
    return bool(value) and (isinstance(value, dict) or any(isinstance(item, list | dict) for item in value))


def _listed(spans: list[Any] | Record) -> list[Any]:
    if isinstance(spans, list):
        return spans
    if isinstance(spans.get("annotation"), dict) and "T" in spans["annotation"]:  # 精灵标注助手 leaves "" for a gap
        stated = filter(None, spans["annotation"]["T"])
        return [[span["start"], span["end"], span.get("value"), span["name"]] for span in stated]
    if not all(isinstance(quotes, dict) for quotes in spans.values()):
        raise ValueError("expected a list of spans, or CLUENER's {type: {text: [[start, end]]}}")
    quoted = ((label, quote, places) for label in spans for quote, places in spans[label].items())
    return [[start, last + 1, quote, label] for label, quote, places in quoted for start, last in places]


def _span(span: Any, label: Any = None) -> RawSpan:
    is_row = isinstance(span, list) and len(span) <= 4
    fields = _fields(dict(enumerate(span)) if is_row else span if isinstance(span, dict) else {})
    start, end, label = _first(fields, START), _first(fields, END), label or _first(fields, LABEL)
    start, end = (int(float(n)) if WHOLE_NUMBER.fullmatch(str(n)) else n for n in (start, end))
    if not (type(start) is type(end) is int and type(label) in (str, int) and str(label).strip()):
        raise ValueError(f"a span needs a whole-number start and end, and a label, but found {str(span)[:120]}")
    if fields.get("answer") in ("reject", "ignore"):  # Prodigy's verdict on one suggestion
        label = UNLABELLED
    quote = None if is_row and len(span) < 4 else _first(fields, QUOTE)
    return RawSpan(start, end, str(label).strip(), None if quote is None else str(quote))


def _tag(written: Any) -> str:
    if isinstance(written, int):
        raise ValueError("the tags are numbers without names. Use tags such as B-PER, or a ClassLabel feature")
    if not (isinstance(written, str) and (tag := normal_tag(written))):
        raise ValueError(f"expected a tag such as O or B-PER, but found {written!r}")
    return tag
