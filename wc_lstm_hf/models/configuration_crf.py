"""What the configurations of both model families share."""

from typing import Any

from transformers import PreTrainedConfig

from .checkpoint_format import FORMAT_VERSION, check_format_version


class CRFConfig(PreTrainedConfig):
    """
    Args:
        tag_scheme: The CRF's states, "bmes" or "bieo". Public labels are BIO either way.
        constrained: Whether the CRF rules out illegal state sequences.
        head_types: The types that the head's weights stand for, in order. The model sets it; by comparing it with
            `id2label`, `from_pretrained` keeps what was learned when the labels change.
        vocabulary_id: Names the tokenizer that the weights belong to, so that a mismatch is noticed.
    """

    _auto_class = "AutoConfig"

    format_version: int = FORMAT_VERSION
    tag_scheme: str = "bmes"
    constrained: bool = True
    head_types: list[str] | None = None
    vocabulary_id: str | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        check_format_version(self.format_version)
        if self.tag_scheme not in ("bmes", "bieo"):
            raise ValueError(f"tag_scheme must be 'bmes' or 'bieo', not {self.tag_scheme!r}.")
        super().__post_init__(**kwargs)
