"""`facepin train landmarks` and `facepin train detector`."""
