"""The torch model as an engine, and as the source of the ONNX one."""

import numpy as np
import torch
from torch import Tensor, nn

from ...devices import checked_device, has_bfloat16
from ...models.crf import to_numpy
from ...models.modeling_wc_lstm import WCLSTMForTokenClassification


class Emissions(nn.Module):
    """The network without its CRF."""

    def __init__(self, model: WCLSTMForTokenClassification) -> None:
        super().__init__()
        self.encoder, self.classifier = model.wc_lstm, model.classifier

    def forward(self, char_rows: Tensor, forward_words: Tensor, backward_words: Tensor, lengths: Tensor) -> Tensor:
        return self.classifier(self.encoder.encode(char_rows, forward_words, backward_words, lengths))


def decoding_transitions(model: WCLSTMForTokenClassification) -> np.ndarray:
    transitions = to_numpy(model.crf.legal_transitions())
    transitions[:, :-1][:, ~model.label_states().any(0)] = -np.inf  # states that no public label spells
    return transitions


class TorchEngine:
    uses_all_cores = True

    def __init__(self, model: WCLSTMForTokenClassification, bfloat16: bool = False) -> None:
        self.network, self.device, self.bfloat16 = Emissions(model), model.device, bfloat16
        self.states, self.transitions = model.crf.states, decoding_transitions(model)
        self.batch_characters = 4096 if self.device.type == "cpu" else 65536

    @classmethod
    def on_device(cls, model: WCLSTMForTokenClassification, device: str, engine: str) -> "TorchEngine":
        """The "auto" engine takes bfloat16 where it is native."""
        native = has_bfloat16(checked_device(device))
        return cls(model.to(device), engine == "bfloat16" or (engine == "auto" and native))

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            return to_numpy(self.network(*(torch.from_numpy(array).to(self.device) for array in inputs)))
