"""ONNX classifiers and the preprocessing that belongs to them."""
