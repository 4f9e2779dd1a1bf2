"""Tag the "text" column of a CSV file, and write a row for each entity beside its record's other fields.

python examples/tag_with_pandas.py tickets.csv entities.csv
"""

import sys

import pandas as pd

from wc_lstm_hf import Tagger

source, output = sys.argv[1:]
records = pd.read_csv(source, dtype=str, keep_default_na=False, na_values=[""])  # so that 007 and NA stay as written
records["entities"] = Tagger.from_pretrained()(records["text"].fillna(""))  # a missing text is NaN, and no string

found = records.pop("entities").explode().dropna()  # each entity under its record's index
entities = pd.DataFrame(found.tolist(), found.index, columns=["entity_group", "word", "start", "end", "score"])
records.merge(entities, left_index=True, right_index=True).to_csv(output, index=False)
