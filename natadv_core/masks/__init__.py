"""Finding the sign, or the leaf, in a photo."""
