"""doccano's JSON lines for import, and the way back. Its export returns our other fields, two of which are notes."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any

from ...models.schemes import Span, outer_first, outermost

OFFSETS_NOTE, PREDICTED_NOTE = "wc_lstm_offsets", "wc_lstm_predicted"
NOTES = (OFFSETS_NOTE, PREDICTED_NOTE)
# The fields that its import swallows or fails on, and those that its export replaces or takes for the text.
RESERVED = {"text", "label", "data", "entities", "relations", "Comments", "filename", "upload_name", "cls"}
RESERVED |= {"example_uuid", "#line_number", *NOTES}
BEYOND_BMP = re.compile("[\U00010000-\U0010ffff]")


def to_record(text: str, spans: Iterable[Span], fields: Mapping[str, Any], is_predicted: bool) -> dict[str, Any]:
    """Offsets count UTF-16 units, as doccano's JavaScript does."""
    wide = [match.start() for match in BEYOND_BMP.finditer(text)]
    ordered = sorted(spans, key=outer_first)  # a project without overlaps keeps the first
    labels = [(start + bisect_left(wide, start), end + bisect_left(wide, end), label) for start, end, label in ordered]
    predicted = {PREDICTED_NOTE: json.dumps(labels, ensure_ascii=False)} if is_predicted else {}
    return {"text": text, "label": labels, **fields, OFFSETS_NOTE: "utf-16", **predicted}


def own_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """Of a record that we wrote, what to read. The user's fields may have any name, such as "spans" or "answer"."""
    return {key: record.get(key) for key in ("text", "label", "entities", "unlabelled_types")}


def may_be_unreviewed(record: Mapping[str, Any], labels: Iterable[tuple[Any, ...]]) -> bool:
    """doccano has no predictions. It makes them the importing user's labels, and the other users start with none."""
    if record.get(PREDICTED_NOTE) is None:
        return False
    predicted = list(map(Span._make, json.loads(record[PREDICTED_NOTE])))
    return {label[:3] for label in labels} in (set(predicted), set(outermost(predicted)), set())
