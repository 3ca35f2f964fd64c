"""Whether a person still reads a changed sign."""
