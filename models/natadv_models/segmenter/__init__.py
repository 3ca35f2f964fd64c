"""The sign segmenter, and the rendered scenes that it learns from."""
