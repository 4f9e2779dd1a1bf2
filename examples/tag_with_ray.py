"""Tag the "text" column of a Parquet dataset with Ray Data. Needs the `ray` extra.

python examples/tag_with_ray.py TEXTS OUTPUT [--model M] [--workers N] [--address local|auto]
"""

import argparse

import pyarrow as pa
import ray

from wc_lstm_hf import Tagger, result_features

# Without it, a batch that has no entities would get a schema of its own.
ENTITIES = result_features().arrow_schema.field("entities")


class TagBatch:
    def __init__(self, tagger):
        self.tagger = tagger

    def __call__(self, batch):
        found = self.tagger(batch["text"].fill_null("").to_pylist())
        return batch.append_column(ENTITIES, pa.array(found, ENTITIES.type))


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
