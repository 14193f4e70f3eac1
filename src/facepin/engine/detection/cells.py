"""What the detector network's output means; training and inference share it.

The network is anchor-free: each cell of the three grids of its feature pyramid holds one
candidate in 16 channels, of which the last is spare.
"""

STRIDES = (8, 16, 32)
CHANNELS = 16

LOGIT = 0
CENTRE = slice(1, 3)
"""The box's centre, in strides from the cell's."""
LOG_SIZE = slice(3, 5)
"""The logarithms of the box's width and height, in units of `TYPICAL_SIZE` strides."""
KEYPOINTS = slice(5, 15)
"""Five points, in box sizes from the box's centre."""

LOGIT_SCALE = 1.8  # the focal loss leaves logits too near 0 to read as log odds
TYPICAL_SIZE = 3.0
# All channels share one 8-bit scale, so each is stretched to fill the range of `LIMIT` either way.
LIMIT = 4.0
UNITS = (2.0, 0.5, 0.5, 0.5, 0.5) + (0.2,) * 10 + (0.0,)
