"""What comes to lie on a sign: stickers, graffiti, snow, foliage and mud."""
