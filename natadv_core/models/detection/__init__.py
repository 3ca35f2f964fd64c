"""Detectors, alone or before a classifier, and how they score one sign in its frame."""
