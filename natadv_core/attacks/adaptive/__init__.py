"""natadv's own search, which picks its queries with a surrogate of the model."""
