"""Weather, which covers the whole image."""
