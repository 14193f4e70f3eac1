"""A clip whose faces are squares. The detector sees those with much red in them."""

import numpy as np

RATE, FRAMES = 10, 80
TURNS_AWAY = 30
"""From this frame on, the walker is not detected."""
_TEXTURE = np.random.default_rng(0).integers(60, 250, (6, 6, 3), np.uint8).repeat(5, 0).repeat(5, 1)


def speaker(number):
    return 30, 30, 70, 70


def walker(number):
    return 120 + number, 20, 150 + number, 50


def missed(number):
    return 40 + 2 * number, 120, 70 + 2 * number, 150


def picture(number):
    pixels = np.full((180, 320, 3), 60, np.uint8)
    for face, red in ((speaker, 250), (walker, 200 if number < TURNS_AWAY else 60), (missed, 60)):
        x0, y0, x1, y1 = face(number)
        pixels[y0:y1, x0:x1] = 250 if face is speaker else _TEXTURE
        pixels[y0:y1, x0:x1, 0] = red
    return pixels
