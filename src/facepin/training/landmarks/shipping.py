"""A trained landmarker as the file that `VoteLandmarker` runs."""

import math
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor, nn

from facepin.geometry import Pixels
from facepin.schemes import Scheme
from facepin.training.export import export
from facepin.training.landmarks.framing import frame_vectors
from facepin.training.landmarks.net import Answer, LandmarkNet
from facepin.training.landmarks.votes import MARGIN
from facepin.training.layers import for_export

_HALF_CONFIDENCE_ERROR = 0.05  # in face sizes


class Shipped(nn.Module):
    """A network with the outputs of a file of the kind `votes`."""

    output_names: tuple[str, ...] = ("landmarks", "confidence", "frame", "face_score", "rotation")

    def __init__(self, net: LandmarkNet, error_factor: float) -> None:
        """`error_factor` is the real error over the expected one, measured on held-out faces."""
        super().__init__()
        self.net = for_export(net, one_size=True)
        self._log_half = math.log(_HALF_CONFIDENCE_ERROR / error_factor)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        outputs = self.outputs(self.net(pixels))
        return tuple(outputs[name] for name in self.output_names)

    def outputs(self, answer: Answer) -> dict[str, Tensor]:
        return {
            "landmarks": answer.points,
            "confidence": self.confidence(answer.log_errors),
            "frame": frame_vectors(answer.ibug),
            "face_score": answer.face_logits.sigmoid(),
            "rotation": answer.rotation,
        }

    def confidence(self, log_errors: Tensor) -> Tensor:
        return (2 * (self._log_half - log_errors)).sigmoid()

    def export(
        self, scheme: Scheme, path: Path, samples: Sequence[Pixels], *, both_ways: bool = False
    ) -> float:
        """Write the file, and return its gap from the network.

        `both_ways` has the model also look at each crop's mirror image.
        """
        side, described = self.net.side, scheme.to_dict()
        metadata = {"kind": "votes", "scheme": described, "side": side, "margin": MARGIN}
        return export(
            self,
            path,
            {**metadata, "both_ways": both_ways},
            samples,
            output_names=self.output_names,
            stays_float=lambda name: "/trunk" not in name,
            tolerance=0.02,
            from_pixels=True,
        )
