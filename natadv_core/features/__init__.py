"""Deep features of images, for FID and LPIPS: their networks, weights and cache."""
