"""Records, from JSON or from a dataset's rows: a text with its spans, or tokens with their tags."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

from ..example import UNLABELLED, Draft, Origin, RawSpan
from ..offsets import CODE_POINTS, UNITS, UTF_16
from ..problems import Problems
from . import doccano
from .label_studio import Record, is_task, read_tasks, unlabelled_types
from .tagged_tokens import TaggedTokens, normal_tag, read_tagged


class Keys(NamedTuple):
    """A record's keys for its text and its spans, then a span's keys. Those of a list are positions."""

    text: str
    spans: str
    start: str | int
    end: str | int
    label: str | int
    quote: str | int | None = None


# Scripts mix these layouts, so each key is looked for down its whole column. Keys are in lower case.
LAYOUTS = {
    "ours and Prodigy's": Keys("text", "spans", "start", "end", "label", "text"),
    "wc-lstm tag": Keys("text", "entities", "start", "end", "entity_group", "word"),
    "CMeEE": Keys("text", "entities", "start_idx", "end_idx", "type", "entity"),
    "CCKS": Keys("originaltext", "entities", "start_pos", "end_pos", "label_type"),
    "精灵标注助手": Keys("content", "outputs", 0, 1, 3, 2),  # as `_listed` gives them
    "CLUENER": Keys("text", "label", 0, 1, 3, 2),  # likewise
    "CNERTA": Keys("sentence", "entity", 0, 1, 3, 2),
    "doccano": Keys("text", "label", 0, 1, 2),
    "doccano with relations": Keys("text", "entities", "start_offset", "end_offset", "label"),
    "doccano 1.4": Keys("data", "label", 0, 1, 2),
    "doccano 1.0": Keys("text", "annotations", "start_offset", "end_offset", "label"),
    "doccano 1.0, by label text": Keys("text", "labels", 0, 1, 2),
}
TEXT, SPANS, START, END, LABEL, QUOTE = (tuple(dict.fromkeys(keys)) for keys in zip(*LAYOUTS.values(), strict=True))
TAGS = ("ner_tags", "tags", "labels", "label")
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
    if any(is_task(record) for _, record in records):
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
    fields = _fields(record)
    labels = {key: fields[key] for key in SPANS + TAGS if _are_labels(fields.get(key))}
    text = next((key for key in TEXT if key in fields), None)
    read = {text, *labels, "tokens", "unlabelled", "unlabelled_types", *doccano.NOTES}
    spans = (span for each in labels.values() for span in each)
    is_predicted = any(isinstance(span, dict) and "score" in span for span in spans)
    return Origin({key: value for key, value in record.items() if key.lower() not in read}, is_predicted)


def _are_labels(value: Any) -> bool:
    return value in ([], {}) or _are_spans(value) or (isinstance(value, list) and bool(normal_tag(str(value[0]))))


def _read_record(record: Record, name: str, line: int) -> Draft | TaggedTokens:
    text, types = _first(record, TEXT), unlabelled_types(record)
    # Beside its labels, a record may have topics, or like WikiANN "spans" that only repeat its tags in words.
    with_spans = [key for key in dict.fromkeys(SPANS + TAGS) if isinstance(text, str) and _are_spans(record.get(key))]
    if any(record[key] != record[with_spans[0]] for key in with_spans):
        raise ValueError(f"both {' and '.join(map(json.dumps, with_spans))} hold spans. Keep one")
    tokens = record.get("tokens", text)
    tag_lists = [record[key] for key in TAGS if isinstance(record.get(key), list) and isinstance(tokens, str | list)]
    if not with_spans and (tags := next((tags for tags in tag_lists if tags and len(tags) == len(tokens)), None)):
        if record.get("unlabelled"):
            raise ValueError(f'"unlabelled" goes with spans. Among tags, write {UNLABELLED} for each unknown one')
        tokens, tags = list(map(_token, tokens)), list(map(_tag, tags))
        return TaggedTokens(name, [line] * len(tags), tokens, tags, text if isinstance(text, str) else None, types)
    if tokens == [] and not text:
        return Draft(f"{name}:{line}", "", [])
    misfits = [] if with_spans else [tags for tags in tag_lists if any(normal_tag(str(tag)) for tag in tags)]
    # Prodigy leaves out the key where a text has no entities.
    has_none = record.get("answer") == "accept" or any(record.get(key) in ([], {}) for key in SPANS + TAGS)
    if not (isinstance(text, str) and (with_spans or (has_none and not misfits))):
        if tag_lists:
            raise ValueError(f"{len(tokens)} tokens, but {len((misfits or tag_lists)[0])} tags")
        raise ValueError(
            'expected "text" with a list of "spans", "entities" or "label", or else "tokens" with "ner_tags", '
            f"but found {json.dumps(record, ensure_ascii=False, default=str)[:120]}"
        )
    stated = _listed(record[with_spans[0]]) if with_spans else []
    spans = [*map(_span, stated), *(_span(region, UNLABELLED) for region in record.get("unlabelled", []))]
    is_doccano = bool(stated) and (
        "start_offset" in stated[0]
        or (isinstance(stated[0], list) and (with_spans[0] in ("label", "labels") or "cats" in record))
    )
    return Draft(f"{name}:{line}", text, spans, types, UNITS if is_doccano else CODE_POINTS)


def _fields(record: dict[Any, Any]) -> dict[Any, Any]:
    return {key.lower() if isinstance(key, str) else key: value for key, value in record.items() if value is not None}


def _first(fields: dict[Any, Any], keys: Iterable[Any]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _are_spans(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, list | dict) for item in value)
    return isinstance(value, dict) and bool(value)


def _listed(spans: list[Any] | Record) -> list[Any]:
    if isinstance(spans, list):
        return spans
    if isinstance(spans.get("annotation"), dict) and "T" in spans["annotation"]:  # 精灵标注助手 leaves "" for a gap
        stated = filter(None, spans["annotation"]["T"])
        return [[span["start"], span["end"], span.get("value"), span["name"]] for span in stated]
    if not all(isinstance(quotes, dict) for quotes in spans.values()):
        raise ValueError("expected a list of spans, or CLUENER's {type: {text: [[start, end]]}}")
    return [
        [start, last + 1, quote, label]
        for label in spans
        for quote in spans[label]
        for start, last in spans[label][quote]
    ]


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


def _token(token: Any) -> str:
    if not isinstance(token, str):
        raise ValueError("tokens must be strings")
    return token or " "


def _tag(written: Any) -> str:
    if isinstance(written, int):
        raise ValueError("the tags are numbers without names. Use tags such as B-PER, or a ClassLabel feature")
    if not (isinstance(written, str) and (tag := normal_tag(written))):
        raise ValueError(f"expected a tag such as O or B-PER, but found {written!r}")
    return tag
