"""What the trainers share: the loop, checkpoints, and training on several processes."""
