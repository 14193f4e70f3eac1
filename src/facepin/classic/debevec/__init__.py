"""Debevec's log-polar feature locator (1992)."""

from facepin.classic.debevec.landmarker import PORTRAIT, DebevecLandmarker, largest_blob
from facepin.classic.debevec.pictures import draw_maps

__all__ = ["PORTRAIT", "DebevecLandmarker", "draw_maps", "largest_blob"]
