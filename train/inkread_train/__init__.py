"""Datasets, augmentation, synthesis and training. Results are stored in run directories."""
