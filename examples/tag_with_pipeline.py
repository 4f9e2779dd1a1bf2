"""Tag with the stock pipeline, using the bundled checkpoint or the folder or Hub id that is given.

python examples/tag_with_pipeline.py [MODEL]
"""

import sys

from transformers import pipeline

from wc_lstm_hf import pretrained_path  # importing the package registers its models with transformers

model = sys.argv[1] if len(sys.argv) > 1 else pretrained_path("ner")
ner = pipeline("ner", model=model, aggregation_strategy="simple")

for entities in ner(["王芳在杭州工作。", "李明坐车去了北京。"], batch_size=2):
    for entity in entities:
        print(entity["word"], entity["entity_group"], entity["start"], entity["end"], f"{entity['score']:.2f}")
