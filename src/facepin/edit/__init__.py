"""Making new pictures from a picture and its faces."""
