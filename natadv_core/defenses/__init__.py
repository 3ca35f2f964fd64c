"""What may stand between the camera and a classifier."""
