"""One reader for each family of checkpoints. They map names and sizes, and compute nothing."""
