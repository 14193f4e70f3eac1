"""Response maps as the paper shows them."""

import cv2
import numpy as np

from facepin.classic.debevec.landmarker import largest_blob
from facepin.geometry import Floats, Pixels

_COLOURS = (255, 60, 60), (0, 190, 60), (255, 170, 0), (40, 130, 255)


def draw_maps(portrait: Pixels, maps: Floats, zoom: int = 2) -> Pixels:
    """An RGB strip: the portrait, then each map with 1 as black. Crosses mark the largest blobs."""
    greys = [portrait, *np.round(255 * (1 - maps)).astype(np.uint8)]
    panels = [np.dstack([grey.repeat(zoom, 0).repeat(zoom, 1)] * 3) for grey in greys]
    for panel, response, colour in zip(panels[1:], maps, _COLOURS, strict=True):
        x, y, _ = largest_blob(response)
        centre = int((x + 0.5) * zoom), int((y + 0.5) * zoom)
        for target in (panels[0], panel):
            cv2.drawMarker(target, centre, colour, cv2.MARKER_CROSS, 5 * zoom)
        panel[:, 0] = 128
    return np.hstack(panels)
