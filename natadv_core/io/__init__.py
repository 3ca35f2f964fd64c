"""Reading and writing samples: files, folders, manifests, PNG runs and JSON Lines."""
