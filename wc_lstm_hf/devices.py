"""What the hardware offers to torch."""

import torch
from llvmlite.binding import get_host_cpu_features


def checked_device(name: str) -> torch.device:
    kind, _, index = name.partition(":")
    if name != "cpu" and not (
        kind == "cuda" and (index or "0").isdecimal() and int(index or 0) < torch.cuda.device_count()
    ):
        raise ValueError(
            f"The device {name!r} is not available: torch sees the cpu and {torch.cuda.device_count()} GPUs."
        )
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Natively. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(get_host_cpu_features().get("avx512bf16"))
