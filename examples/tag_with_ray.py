"""Tag the "text" column of a Parquet dataset with Ray Data. Needs the `ray` extra.

python examples/tag_with_ray.py TEXTS OUTPUT [--model M] [--workers N] [--address local|auto]
"""

import argparse

import pyarrow as pa
import ray

from wc_lstm_hf import Tagger

FIELDS = {
    "entity_group": pa.string(),
    "word": pa.string(),
    "start": pa.int64(),
    "end": pa.int64(),
    "score": pa.float64(),
}


class TagBatch:
    def __init__(self, tagger):
        self.tagger = tagger

    def __call__(self, batch):
        found = self.tagger(batch["text"].fill_null("").to_pylist())
        # The type is given, as a batch without entities would otherwise get a schema of its own.
        return batch.append_column("entities", pa.array(found, pa.list_(pa.struct(FIELDS))))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("texts")
parser.add_argument("output")
parser.add_argument("--model", default="ner")
parser.add_argument("--workers", type=int, default=1)
parser.add_argument("--address", default="local", help="auto joins a running cluster")
arguments = parser.parse_args()

ray.init(arguments.address, **{"include_dashboard": False} if arguments.address == "local" else {})
tagger = Tagger.from_pretrained(arguments.model, threads=1)  # sent to each worker, which needs no copy of the files
ray.data.read_parquet(arguments.texts).map_batches(
    TagBatch,
    fn_constructor_args=(tagger,),
    batch_format="pyarrow",
    batch_size=4096,
    compute=ray.data.ActorPoolStrategy(size=arguments.workers),
    num_cpus=1,
).write_parquet(arguments.output)
