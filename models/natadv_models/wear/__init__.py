"""The layered wear generator."""
