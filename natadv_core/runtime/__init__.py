"""Running ONNX graphs: sessions, devices, weights and worker processes."""
