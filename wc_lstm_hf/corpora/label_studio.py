"""Label Studio's JSON and JSON-MIN exports."""

from collections.abc import Iterable
from typing import Any

from .drafts import Draft
from .offsets import ANY_UNIT, Mark
from .problems import Problems

JSON_MIN_FIELDS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def gather_tasks(records: Iterable[tuple[int, Any]]) -> list[tuple[int, Any]]:
    """The records, with JSON-MIN's as tasks. It has one for each annotation, with the data beside the regions."""
    gathered, tasks = [], dict[str, Any]()
    for line, record in records:
        if not (isinstance(record, dict) and ("annotation_id" in record or any(map(_is_regions, record.values())))):
            gathered.append((line, record))
            continue
        data = {key: value for key, value in record.items() if key not in JSON_MIN_FIELDS and isinstance(value, str)}
        if (identity := repr((record.get("id", line), data))) not in tasks:
            tasks[identity] = {"data": data, "annotations": []}
            gathered.append((line, tasks[identity]))
        result = [{"value": region} for value in record.values() if _is_regions(value) for region in value]
        if result or record.get("annotation_id"):
            tasks[identity]["annotations"].append({"result": result, "updated_at": record.get("updated_at", "")})
    return gathered


def read_task(task: dict[str, Any], place: str, problems: Problems) -> Draft | None:
    """None for a task that nobody has annotated, which must not be learned as a text without entities."""
    done = [each for each in task.get("annotations", task.get("completions", [])) if not each.get("was_cancelled")]
    done = [each for each in done if each.get("ground_truth")] or done
    done.sort(key=lambda annotation: str(annotation.get("updated_at", "")))
    readings = [_marks([result.get("value", {}) for result in annotation["result"]]) for annotation in done]
    if not readings:
        problems.note("tasks without a finished annotation, skipped", place)
        return None
    if len({frozenset(marks) for marks in readings}) > 1:
        problems.repair("tasks whose annotations disagree", "read from the latest", place)
    return Draft(place, _text(task["data"], readings[-1]), readings[-1], units=ANY_UNIT)


def _is_regions(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and "labels" in value[0]


def _marks(values: list[dict[str, Any]]) -> list[Mark]:
    marks = []
    for value in values:
        if "hypertextlabels" in value or ("labels" in value and not type(value["start"]) is type(value["end"]) is int):
            raise ValueError("only regions of a <Text> tag can be read, not those of HTML, audio or paragraphs")
        for label in value.get("labels", []):  # choices and relations have none
            marks.append(Mark(value["start"], value["end"], label.strip(), value.get("text")))
    labelled = {mark[:2] for mark in marks}
    for value in values:
        if "start" in value and (value["start"], value["end"]) not in labelled:
            raise ValueError(f"the region {value['start']}-{value['end']} has no label from a <Labels> tag")
    return marks


def _text(data: dict[str, Any], marks: list[Mark]) -> str:
    """The project's template names the field that was annotated, and the export does not include the template."""
    fields = {key: value for key, value in data.items() if isinstance(value, str)}
    quoted = [value for value in fields.values() if marks and all(mark.quote and mark.quote in value for mark in marks)]
    if len(quoted) == 1:
        return quoted[0]
    if "text" in fields or len(fields) == 1:
        return fields.get("text", next(iter(fields.values())))
    raise ValueError(f'cannot tell which of the fields {list(data)} was annotated. Name it "text"')
