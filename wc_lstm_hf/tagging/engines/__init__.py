"""What runs the network: ONNX Runtime with or without our own kernel, or torch."""

import os

ENGINES = ("auto", "int8", "float32", "torch", "bfloat16")

# ONNX Runtime otherwise writes a device id and reports to its maker. It reads this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
