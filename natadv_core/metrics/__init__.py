"""Measures of images and of sets: SSIM, edges, FID and LPIPS."""
