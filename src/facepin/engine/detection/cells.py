"""What the detector network's output means; training and inference share it.

Each cell of three grids holds 16 numbers: score logit, box centre (2, in strides from the cell's
centre), log box size (2), five points (10, in box sizes from the box's centre) and one spare.
"""

STRIDES = (8, 16, 32)
CHANNELS = 16
TYPICAL_SIZE = 3.0  # in strides, where the log size is 0
# All 16 share one 8-bit scale, so each is stretched to fill the same range.
LIMIT = 4.0
UNITS = (2.0, 0.5, 0.5, 0.5, 0.5) + (0.2,) * 10 + (0.0,)
