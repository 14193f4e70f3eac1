"""Put 3D glasses on every face in a photo.

python examples/glasses.py examples/photos/grace_hopper.jpg glasses.png
"""

import sys

import cv2
import numpy as np

import facepin
from facepin.camera import camera_matrix
from facepin.media.images import load, save

# In the head's coordinates: centimetres from between the eyes, with x right, y down and z back.
ANGLES = np.linspace(0, 2 * np.pi, 33)
RIM = np.column_stack([3.3 + 2.5 * np.cos(ANGLES), 1.9 * np.sin(ANGLES), np.full(33, -2)])
BRIDGE = np.array([(0, -0.9, -2.2), (0.9, -0.6, -2)])
ARM = np.array([(5.8, -0.4, -2), (7, -0.4, -1.4), (7.4, 0, 7)])


def with_glasses(photo: np.ndarray, field_of_view: float = 40) -> np.ndarray:
    size, canvas = photo.shape[1::-1], photo.copy()
    camera = camera_matrix(size, field_of_view)
    for transform in facepin.find(photo, landmarker="mesh").head_transforms(size, field_of_view):
        rotation, position = transform[:3, :3], transform[:3, 3]
        thickness = max(1, round(0.3 * camera[0, 0] / position[2]))
        for side in (-1, 1):
            arm_in_sight = side * rotation[:, 0] @ position < 0.1 * position[2]
            for part in (RIM, BRIDGE, ARM if arm_in_sight else ARM[:2]):
                seen = (part * (side, 1, 1) @ rotation.T + position) @ camera.T
                pixels = np.rint(seen[:, :2] / seen[:, 2:]).astype(np.int32)
                cv2.polylines(canvas, [pixels], False, (200, 30, 40), thickness, cv2.LINE_AA)
    return canvas


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    save(sys.argv[2], with_glasses(load(sys.argv[1]).rgb))
