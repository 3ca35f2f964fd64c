"""`natadv check`: every perturbation on every sign, summed up and judged."""
