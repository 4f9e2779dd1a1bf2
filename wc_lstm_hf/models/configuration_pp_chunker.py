"""The configuration of the prepositional-phrase chunker."""

from typing import Any

from .configuration_crf import CRFConfig
from .pp_columns import PHRASE
from .pp_linear import MODEL_TYPE
from .schemes import bio_labels


class PPChunkerConfig(CRFConfig):
    """`tokenizer.config_fields()` gives the first two.

    Args:
        feature_count: Rows of the weights, one for each feature and one for padding.
        transitions: Whether the CRF learns scores for pairs of tags, as with a B template. The paper's does not.
        state_tags: How `wc-lstm pp test` spells each of the CRF's states.
    """

    model_type = MODEL_TYPE

    feature_count: int = 1
    transitions: bool = False
    tag_scheme: str = "bieo"
    state_tags: dict[str, str] | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if self.id2label is None:
            self.id2label = dict(enumerate(bio_labels([PHRASE])))
            self.label2id = {label: index for index, label in self.id2label.items()}
        super().__post_init__(**kwargs)
