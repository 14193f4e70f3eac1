"""Locating points in the crop of each face."""
