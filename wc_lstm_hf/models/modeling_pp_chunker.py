"""The feature-based CRF that chunks prepositional phrases."""

from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.modeling_outputs import TokenClassifierOutput

from .checkpoint_format import CHUNKER_TYPE, SKIPPED
from .modeling_crf import CRFConfig, CRFTokenClassifier
from .pp_columns import PHRASE
from .pp_features import UNKNOWN
from .schemes import bio_labels

if TYPE_CHECKING:  # as remote code in a folder, transformers 5.4 loads only the modules that are named here
    from .crf import CRF  # noqa: F401
    from .crf_kernels import viterbi  # noqa: F401
    from .folding import Folding  # noqa: F401
    from .kernels import kernel  # noqa: F401
    from .pp_templates import Templates  # noqa: F401
    from .states import States  # noqa: F401


class PPChunkerConfig(CRFConfig):
    """`tokenizer.config_fields()` gives the first two.

    Args:
        feature_count: Rows of the weights, one for each feature and one for padding.
        transitions: Whether the CRF learns scores for pairs of tags, as with a B template. The paper's does not.
        state_tags: How `wc-lstm pp test` spells each of the CRF's states.
    """

    model_type = CHUNKER_TYPE

    feature_count: int = 1
    transitions: bool = False
    tag_scheme: str = "bieo"
    state_tags: dict[str, str] | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if self.id2label is None:
            self.id2label = dict(enumerate(bio_labels([PHRASE])))
            self.label2id = {label: index for index, label in self.id2label.items()}
        super().__post_init__(**kwargs)


class PPChunkerForTokenClassification(CRFTokenClassifier):
    """A word's emissions are the sum of its features' weights. `crf_output` describes the labels and the output."""

    config_class = PPChunkerConfig
    state_axes: ClassVar[dict[str, int]] = {"weights": 1}

    def __init__(self, config: PPChunkerConfig) -> None:
        super().__init__(config)
        self.weights = nn.Parameter(torch.zeros(config.feature_count, len(self.crf.states)))
        self.post_init()
        self.crf.requires_grad_(config.transitions)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self:
            initialization.zeros_(self.weights)

    def _finish_loading(self, missing: set[str]) -> None:
        super()._finish_loading(missing)
        self.crf.requires_grad_(self.config.transitions)

    def forward(
        self,
        input_ids: Tensor,
        feature_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        unmarked_tags: Tensor | None = None,
        return_dict: bool = True,
    ) -> TokenClassifierOutput | tuple[Tensor, ...]:
        """`input_ids` and `attention_mask` are [batch, length], and `feature_ids` [batch, length, templates]."""
        tokens = input_ids != 0 if attention_mask is None else attention_mask.bool()
        emissions = nn.functional.embedding(feature_ids.clamp(min=0), self.weights, padding_idx=UNKNOWN).sum(-2)
        output = self.crf_output(emissions, tokens, labels, unmarked_tags, skipped=feature_ids[..., 0] == SKIPPED)
        return output if return_dict else output.to_tuple()


PPChunkerConfig.register_for_auto_class("AutoConfig")
PPChunkerForTokenClassification.register_for_auto_class("AutoModelForTokenClassification")
