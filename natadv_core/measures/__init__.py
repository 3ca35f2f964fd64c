"""Numbers that describe an image, or how far it has moved from another."""
