"""Searching a perturbation's parameters for a misreading, and judging the result."""
