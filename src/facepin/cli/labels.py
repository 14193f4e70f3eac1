"""`facepin label`, `convert` and `eval`."""
