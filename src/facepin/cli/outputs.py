"""`facepin align` and `anonymize`."""
