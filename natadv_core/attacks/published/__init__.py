"""The searches of `--search paper`, one for each perturbation."""
