"""A check's report, for people and for CI systems. In each, names and labels stay text."""
