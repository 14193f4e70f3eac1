"""Networks, augmentation, the one training loop, and export. Needs the `train` extra."""
