"""`facepin train` and `facepin study` for the keypoint papers."""
