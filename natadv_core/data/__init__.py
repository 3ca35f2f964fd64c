"""What the rest works on: a sample, and a sign in its image."""
