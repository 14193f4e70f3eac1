"""`facepin train rowley` and `facepin study rowley`."""
