"""Following faces through video: association, shots and smoothing."""
