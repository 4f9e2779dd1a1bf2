"""python-crfsuite as a peer of the chunker: the same columns, templates, tags and L2 cost."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pycrfsuite

from wc_lstm_hf.chunking.crfpp import Table
from wc_lstm_hf.chunking.evaluation import Predict
from wc_lstm_hf.models.pp_columns import Columns
from wc_lstm_hf.models.pp_templates import Templates, default_templates
from wc_lstm_hf.models.schemes import Span, spans_to_tags, tags_to_spans

MARGIN = ["_B-2", "_B-1"], ["_B+1", "_B+2"]
# The paper's templates over the word, its part of speech and the left boundary.
NO_CANDIDATES = Templates(line for line in default_templates("paper").lines if ",3]" not in line and ",4]" not in line)


def features(columns: Columns, templates: Templates) -> list[tuple[str, ...]]:
    """Expand a template at a time over shifted columns, which is the fastest way in plain Python."""
    padded, length = [[*MARGIN[0], *column, *MARGIN[1]] for column in columns[: templates.width]], len(columns[0])
    expanded = []
    for literals, macros in templates.unigrams:
        cells = [padded[column][2 + row : 2 + row + length] for row, column in macros]
        values = cells[0] if len(cells) == 1 else map("/".join, zip(*cells, strict=True))
        expanded.append([literals[0] + value for value in values])
    return list(zip(*expanded, strict=True))


def learn(tables: Sequence[Table], templates: Templates, cost: float = 1.0, **parameters: Any) -> Predict:
    trainer = pycrfsuite.Trainer(params={"c2": 1 / (2 * cost), **parameters}, verbose=False)
    for columns, spans, _ in tables:
        trainer.append(features(columns, templates), spans_to_tags(spans, len(columns[0]), "bieo"))
    tagger = pycrfsuite.Tagger()
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(str(Path(folder, "model")))
        tagger.open(str(Path(folder, "model")))

    def predict(sentences: Sequence[Columns]) -> list[list[Span]]:
        return [tags_to_spans(tagger.tag(features(columns, templates))) for columns in sentences]

    return predict
