"""Rowley, Baluja and Kanade's neural network-based face detector (1998)."""

from facepin.classic.rowley.detector import RowleyDetector
from facepin.classic.rowley.system import System

__all__ = ["RowleyDetector", "System"]
