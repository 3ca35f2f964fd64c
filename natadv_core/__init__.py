"""Samples, classifiers, masks, perturbations, searches and measures. Nothing here prints."""
