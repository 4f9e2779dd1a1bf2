"""What runs the network: ONNX Runtime, or torch."""
