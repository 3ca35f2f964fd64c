"""Fallen leaves stuck to the sign."""
