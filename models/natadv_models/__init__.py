"""Torch networks, their training and export, and the bundled ONNX files."""
