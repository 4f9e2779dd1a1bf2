"""Label Studio's JSON and JSON-MIN exports, and tasks for its import."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any

from ...models.schemes import Span
from ..example import Draft, Origin, RawSpan
from ..offsets import CODE_POINTS, locate
from ..problems import Problems

JSON_MIN_FIELDS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
RESERVED = {"text", "label", "data"}  # JSON-MIN puts the fields beside the regions
ADDRESS = re.compile(r"(/data/|[a-z][-a-z0-9]*://).*")

Record = dict[str, Any]


def to_record(text: str, spans: Iterable[Span], fields: Mapping[str, Any], is_predicted: bool) -> Record:
    """A task for the template "Named Entity Recognition". Its editor counts code points, and CRLF as two."""
    scores = spans if isinstance(spans, Mapping) else {}
    result = []
    for number, span in enumerate(spans, 1):
        value = {"start": span.start, "end": span.end, "text": text[span.start : span.end], "labels": [span.label]}
        region = {"id": f"r{number}", "from_name": "label", "to_name": "text", "type": "labels", "value": value}
        result.append(region | {"score": scores[span]} if scores else region)
    if not is_predicted:
        return {"data": {"text": text, **fields}, "annotations": [{"result": result}]}
    prediction = {"model_version": "wc-lstm", "result": result} | ({"score": min(scores.values())} if scores else {})
    return {"data": {"text": text, **fields}, "predictions": [prediction]}


def is_task(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    return (isinstance(record.get("data"), dict) and "text" not in record) or any(map(_is_regions, record.values()))


def read_tasks(records: Sequence[tuple[int, Any]], name: str, problems: Problems) -> list[Draft]:
    """A draft for each annotated field of each finished task. An unfinished one is no text without entities."""
    tasks = []
    for line, task in _gather(records):
        with problems.of_record(place := f"{name}:{line}"):
            texts = {key: value for key, value in task["data"].items() if isinstance(value, str)}
            if (regions := _regions(task, place, problems)) is not None:
                fields: dict[str, list[RawSpan]] = {}
                for to_name, spans in regions.items():
                    fields.setdefault(_field(texts, to_name, spans), []).extend(spans)
                tasks.append((place, task["data"], texts, fields))
    annotated = {field for *_, fields in tasks for field in fields}
    drafts = []
    for place, data, texts, fields in tasks:
        with problems.of_record(place):
            for field in [field for field in texts if field in annotated] or [_field(texts, "text", [])]:
                origin = Origin({key: value for key, value in data.items() if key not in (field, "unlabelled_types")})
                types = unlabelled_types(data)
                drafts.append(Draft(place, texts[field], fields.get(field, []), types, CODE_POINTS, origin))
    return drafts


def unlabelled_types(record: Record) -> list[str]:
    types = [] if record.get("unlabelled_types") is None else record["unlabelled_types"]
    if not (isinstance(types, list) and all(isinstance(each, str) for each in types)):
        raise ValueError('"unlabelled_types" must be a list of type names')
    return types


def _is_regions(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and "labels" in value[0]


def _gather(records: Sequence[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """JSON-MIN has a record for each annotation, with the data beside the regions. Make tasks of those."""
    tasks: dict[str, tuple[int, Record]] = {}
    for line, record in records:
        if not isinstance(record, dict) or isinstance(record.get("data"), dict):
            yield line, record
            continue
        data = {key: value for key, value in record.items() if key not in JSON_MIN_FIELDS and not _is_regions(value)}
        identity = repr([record.get("id", line), *(item for item in data.items() if isinstance(item[1], str))])
        _, task = tasks.setdefault(identity, (line, {"data": data, "annotations": []}))
        result = [{"value": region} for value in record.values() if _is_regions(value) for region in value]
        if result or record.get("annotation_id"):
            task["annotations"].append({"result": result, "updated_at": record.get("updated_at", "")})
    yield from tasks.values()


def _regions(task: Record, place: str, problems: Problems) -> dict[str, list[RawSpan]] | None:
    """The ground truth, or else the latest annotation."""
    annotations = task.get("annotations") or task.get("completions") or []
    done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    done = [each for each in done if each.get("ground_truth")] or list(filterfalse(_is_copy, done)) or done
    readings = [_spans(each["result"]) for each in sorted(done, key=lambda each: str(each.get("updated_at", "")))]
    if not readings:
        problems.note("tasks without a finished annotation, skipped", place)
        return {} if problems.texts_only else None
    if all(map(_is_copy, done)) and not problems.keeps_unchanged(place):
        return None
    if any(reading != readings[-1] for reading in readings):
        problems.repair("tasks whose annotations disagree", "read from the latest", place)
    return readings[-1]


def _is_copy(annotation: Record) -> bool:
    """What "Create Annotations From Predictions" makes. The editor also notes how long its annotator took."""
    return bool(annotation.get("parent_prediction")) and not annotation.get("lead_time")


def _spans(results: list[Record]) -> dict[str, list[RawSpan]]:
    """By the name of the template's <Text> tag."""
    spans: dict[str, list[RawSpan]] = {}
    values = [(result.get("to_name", ""), result.get("value", {})) for result in results]
    labelled = {(value["start"], value["end"]) for _, value in values if value.get("labels")}
    for to_name, value in values:
        if "hypertextlabels" in value or ("labels" in value and not type(value["start"]) is type(value["end"]) is int):
            raise ValueError("only regions of a <Text> tag can be read, not those of HTML, audio or paragraphs")
        if "start" in value and (value["start"], value["end"]) not in labelled:
            raise ValueError(f"the region {value['start']}-{value['end']} has no label from a <Labels> tag")
        for label in value.get("labels", []):  # choices and relations have none
            quote = None if value.get("text") is None else str(value["text"])
            spans.setdefault(to_name, []).append(RawSpan(value["start"], value["end"], label.strip(), quote))
    return {to_name: sorted(own, key=lambda span: span[:3]) for to_name, own in spans.items()}


def _field(texts: dict[str, str], to_name: str, spans: list[RawSpan]) -> str:
    """The export lacks the template, whose <Text> tag is named after its field as a rule, but need not be."""
    drafts = {field: Draft("", text, spans, units=CODE_POINTS) for field, text in texts.items()}
    misses = {field: locate(draft).count(None) for field, draft in drafts.items()}
    fitting = [to_name] if to_name in texts else [field for field in texts if misses[field] == min(misses.values())]
    if len(fitting) != 1:
        raise ValueError(
            f"cannot tell which of the fields {list(texts)} was annotated. Export JSON rather than JSON-MIN, "
            f"and name the field as the template's <Text> tag is named"
        )
    [field] = fitting
    if spans and ADDRESS.fullmatch(texts[field]) and (misses[field] or not drafts[field].is_quoted):
        raise ValueError(
            f'"{field}" holds the address {texts[field][:80]!r} and not the text, because the template has '
            'valueType="url". Put the text of each file in its place'
        )
    return field
