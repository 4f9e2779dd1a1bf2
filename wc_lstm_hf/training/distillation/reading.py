"""Running a transformer over text of any length as fast as the hardware allows, and the way back to characters."""

import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ...devices import checked_device, has_bfloat16
from ...models.folding import Folding
from ...tagging.batching import group_by_length
from ...tagging.engines.onnx import fastest_precision

WINDOW_TOKENS = 512
BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}


class Unit(NamedTuple):
    """What carries one label: a token, or the subwords of one Latin word or number, of which the first speaks."""

    token: int
    start: int
    end: int


class Window(NamedTuple):
    """As many of a text's tokens as the transformer can read at once."""

    owner: int  # which text it is from
    input_ids: list[int]
    units: list[Unit]


def _is_latin(character: str) -> bool:
    return character.isalnum() and unicodedata.normalize("NFKC", character)[0] < "\u0250"


def _units(text: str, offsets: Sequence[tuple[int, int]]) -> list[Unit]:
    units: list[Unit] = []
    for token, (start, end) in enumerate(offsets):
        start += len(text[start:end]) - len(text[start:end].lstrip())
        if start == end:  # a special token, or a space
            continue
        last_end = units[-1].end if units else -1
        shares_a_character = start < last_end  # byte-level tokens
        if shares_a_character or (start == last_end and all(map(_is_latin, text[start - 1 : start + 1]))):
            units[-1] = units[-1]._replace(end=end)
        else:
            units.append(Unit(token, start, end))
    return units


def cut_windows(texts: Sequence[str], config: Any, tokenizer: Any) -> list[Window]:
    """In order. A long text's windows overlap by a quarter, and blank text has none."""
    # RoBERTa's position table has two entries that no token can use.
    positions = getattr(config, "max_position_embeddings", WINDOW_TOKENS + 2) - 2
    length = min(WINDOW_TOKENS, tokenizer.model_max_length, positions)
    encoded = tokenizer(
        list(texts),
        truncation=True,
        max_length=length,
        stride=length // 4,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        split_special_tokens=True,
    )
    rows = zip(encoded["overflow_to_sample_mapping"], encoded["input_ids"], encoded["offset_mapping"], strict=True)
    return [Window(owner, ids, units) for owner, ids, offsets in rows if (units := _units(texts[owner], offsets))]


class Int8Linear(nn.Module):
    """A linear layer on ONNX Runtime. These are nearly all of a transformer's work, so no model has to be exported."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias  # some models ask for their type
        weight = layer.weight.detach().numpy().T
        scale = np.maximum(np.abs(weight).max(0), 1e-12) / 63  # with all 8 bits, AVX2's sums of pairs overflow
        bias = np.zeros_like(scale) if layer.bias is None else layer.bias.detach().numpy()
        constants = {"weight": np.round(weight / scale).astype(np.int8), "scale": scale, "bias": bias}
        inputs = ["x", "weight", "scale", "", "bias"]
        graph = helper.make_graph(
            [helper.make_node("DynamicQuantizeMatMul", inputs, ["y"], domain="com.microsoft")],
            "linear",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, None)],
            [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(values, name) for name, values in constants.items()],
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, ir_version=8, opset_imports=operators).SerializeToString()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False  # an arena would keep each layer's peak
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def forward(self, values: Tensor) -> Tensor:
        return torch.from_numpy(self.session.run(None, {"x": values.numpy()})[0])


class Reader:
    """A frozen transformer with its tokenizer: in int8 on a CPU, and in half precision on a GPU."""

    def __init__(self, model: Any, tokenizer: Any, device: str, spelling: Folding | None = None) -> None:
        self.device, self.tokenizer, self.spelling = checked_device(device), tokenizer, spelling
        half = torch.bfloat16 if has_bfloat16(self.device) else torch.float16
        self.model = model.eval().to(self.device, torch.float32 if device == "cpu" else half)
        if device == "cpu" and fastest_precision() == "int8":
            for parent in list(model.base_model.modules()):
                for name, layer in parent.named_children():
                    if type(layer) is nn.Linear:
                        setattr(parent, name, Int8Linear(layer))

    def read(self, texts: Sequence[str], pick: Callable[[Any], Tensor]) -> list[list[tuple[int, int, np.ndarray]]]:
        """For each text, each unit's start and end, and its entry of `pick(output)`, which is [batch, tokens, ...]."""
        spelled = self.spelling.fold_all(list(texts)) if self.spelling else texts
        windows = cut_windows(spelled, self.model.config, self.tokenizer)
        results: list[list[tuple[int, int, np.ndarray]]] = [[] for _ in texts]
        for window, values in zip(windows, self._run(windows, pick), strict=True):
            units = results[window.owner]
            # Where windows overlap, each speaks for the half in which it has more context.
            seam = (window.units[0].start + units[-1][1]) // 2 if units else 0
            while units and units[-1][0] >= seam:
                units.pop()
            free = units[-1][1] if units else 0
            units += [(start, end, values[token]) for token, start, end in window.units if start >= free]
        return results

    def _run(self, windows: Sequence[Window], pick: Callable[[Any], Tensor]) -> list[np.ndarray]:
        @torch.inference_mode()
        def run(batch: list[int]) -> dict[int, np.ndarray]:
            rows = [torch.tensor(windows[index].input_ids) for index in batch]
            ids = pad_sequence(rows, True, self.tokenizer.pad_token_id or 0).to(self.device)
            mask = pad_sequence(list(map(torch.ones_like, rows)), True).to(self.device)
            return dict(zip(batch, pick(self.model(ids, attention_mask=mask)).cpu().numpy(), strict=True))

        batches = group_by_length([len(window.input_ids) for window in windows], BATCH_TOKENS[self.device.type])
        threads = torch.get_num_threads()
        workers = threads if self.device.type == "cpu" else 1
        try:  # a batch for each core, as torch's and ONNX Runtime's threads would fight within one
            with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                values = {index: row for rows in pool.map(run, batches) for index, row in rows.items()}
        finally:
            torch.set_num_threads(threads)
        return [values[index] for index in range(len(windows))]
