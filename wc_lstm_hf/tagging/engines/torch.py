"""The torch model as an engine, and as the source of the ONNX ones."""

import numpy as np
import torch
from torch import Tensor, nn

from ...devices import checked_device, has_bfloat16
from ...models.crf import to_numpy
from ...models.modeling_wc_lstm import WCLSTMForTokenClassification
from ...models.vocabulary import WORD_INPUTS
from ..emitters import Arrays, decoding_crf


class Emissions(nn.Module):
    """The network without its CRF. Its weights have the names that they have in a checkpoint."""

    def __init__(self, model: WCLSTMForTokenClassification) -> None:
        super().__init__()
        self.wc_lstm, self.classifier = model.wc_lstm, model.classifier

    def forward(self, inputs: dict[str, Tensor], lengths: Tensor) -> Tensor:
        ending, starting = (inputs[name] for name in WORD_INPUTS)
        return self.classifier(self.wc_lstm.encode(inputs["input_ids"], ending, starting, lengths))


class TorchEngine:
    uses_all_cores = True

    def __init__(self, model: WCLSTMForTokenClassification, bfloat16: bool = False) -> None:
        self.network, self.device, self.bfloat16 = Emissions(model), model.device, bfloat16
        model.label_states()  # raises if the labels are not those of the head
        self.states, self.transitions, self.inner = decoding_crf(vars(model.config), to_numpy(model.crf.transitions))
        self.batch_characters = 4096 if self.device.type == "cpu" else 65536

    @classmethod
    def on_device(cls, model: WCLSTMForTokenClassification, device: str, engine: str) -> "TorchEngine":
        """The "auto" engine takes bfloat16 where it is native."""
        native = has_bfloat16(checked_device(device))
        return cls(model.to(device), engine == "bfloat16" or (engine == "auto" and native))

    def __call__(self, inputs: Arrays, lengths: np.ndarray) -> np.ndarray:
        tensors = {name: torch.as_tensor(array, device=self.device) for name, array in inputs.items()}
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            return to_numpy(self.network(tensors, torch.as_tensor(lengths, device=self.device)))
