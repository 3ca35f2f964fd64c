"""The two wear generators, and their training."""
