"""The models under test, their specs and labels, and what may stand in front of them."""
