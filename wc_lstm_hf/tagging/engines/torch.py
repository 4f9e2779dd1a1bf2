"""The torch model as an engine."""

import numpy as np
import torch

from ...devices import checked_device, has_bfloat16
from ...models.crf import to_numpy
from ...models.modeling_wc_lstm import WCLSTMForTokenClassification
from ...models.vocabulary import WORD_INPUTS
from ..emitters import Arrays, decoding_crf, through_padding


class TorchEngine:
    uses_all_cores = True

    def __init__(self, model: WCLSTMForTokenClassification, bfloat16: bool = False) -> None:
        self.model, self.device, self.bfloat16 = model, model.device, bfloat16
        model.label_states()  # raises if the labels are not those of the head
        self.states, self.transitions, self.inner = decoding_crf(vars(model.config), to_numpy(model.crf.transitions))
        self.batch_characters = 4096 if self.device.type == "cpu" else 65536

    @classmethod
    def on_device(cls, model: WCLSTMForTokenClassification, device: str, engine: str) -> "TorchEngine":
        """The "auto" engine takes bfloat16 where it is native."""
        native = has_bfloat16(checked_device(device))
        return cls(model.to(device), engine == "bfloat16" or (engine == "auto" and native))

    def __call__(self, inputs: Arrays, lengths: tuple[int, ...]) -> np.ndarray:
        return through_padding(self._emissions, inputs, np.array(lengths))

    def _emissions(self, inputs: Arrays, lengths: np.ndarray) -> np.ndarray:
        arrays = *(inputs[name] for name in ("input_ids", *WORD_INPUTS)), lengths
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            states = self.model.wc_lstm.encode(*(torch.as_tensor(array, device=self.device) for array in arrays))
            return to_numpy(self.model.classifier(states))
