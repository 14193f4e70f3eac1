"""Accuracy of boxes and landmarks."""
