"""The small sign classifier."""
