"""Label Studio's JSON and JSON-MIN exports."""

from typing import Any

from .drafts import Draft
from .offsets import ANY_UNIT, Mark
from .problems import Problems

JSON_MIN_FIELDS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}


def is_task(record: dict[str, Any]) -> bool:
    is_full = isinstance(record.get("data"), dict) and "text" not in record
    return is_full or "annotation_id" in record or any(map(_is_regions, record.values()))


def read_task(task: dict[str, Any], place: str, problems: Problems) -> Draft | None:
    """None for a task that nobody has annotated, which must not be learned as a text without entities."""
    if not isinstance(task.get("data"), dict):  # JSON-MIN puts the data and the regions side by side
        marks = _marks([region for value in task.values() if _is_regions(value) for region in value])
        data = {key: value for key, value in task.items() if key not in JSON_MIN_FIELDS}
        readings = [marks] if marks or task.get("annotation_id") else []
    else:
        data = task["data"]
        done = [each for each in task.get("annotations", task.get("completions", [])) if not each.get("was_cancelled")]
        done = [each for each in done if each.get("ground_truth")] or done
        done.sort(key=lambda annotation: str(annotation.get("updated_at", "")))
        readings = [_marks([result.get("value", {}) for result in annotation["result"]]) for annotation in done]
    if not readings:
        problems.note("tasks without a finished annotation, skipped", place)
        return None
    if len({frozenset(marks) for marks in readings}) > 1:
        problems.repair("tasks whose annotations disagree", "read from the latest", place)
    return Draft(place, _text(data, readings[-1]), readings[-1], units=ANY_UNIT)


def _is_regions(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and "labels" in value[0]


def _marks(values: list[dict[str, Any]]) -> list[Mark]:
    marks = []
    for value in values:
        if "hypertextlabels" in value or ("labels" in value and not type(value["start"]) is type(value["end"]) is int):
            raise ValueError("only regions of a <Text> tag can be read, not those of HTML, audio or paragraphs")
        for label in value.get("labels", []):  # choices and relations have none
            marks.append(Mark(value["start"], value["end"], label.strip(), value.get("text")))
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
