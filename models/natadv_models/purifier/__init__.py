"""The purifier."""
