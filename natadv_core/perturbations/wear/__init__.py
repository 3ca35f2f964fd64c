"""Wear: fading, chalking, cracks, scratches, peeling, rust, grime and lichen."""
