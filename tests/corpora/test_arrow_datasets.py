import pytest
from datasets import Dataset

from wc_lstm_hf import result_features


@pytest.mark.parametrize("texts", [["", "好。", "王芳在杭州工作。"], ["好。"]])
def test_map_takes_a_first_batch_without_entities(tagger, texts):
    dataset = Dataset.from_dict({"id": range(len(texts)), "text": texts})
    features = result_features(dataset.features, "found")
    tagged = dataset.map(
        lambda batch: {"found": tagger(batch["text"])},
        batched=True,
        batch_size=2,
        features=features,
        new_fingerprint="test",
    )
    assert tagged.features == features
    assert tagged.to_dict() == dataset.to_dict() | {"found": tagger(texts)}
