"""The head's rotation, as two of its axes (Zhou et al., 2019), which has no gimbal lock."""

import torch
from torch import Tensor, nn

_HIDDEN = 64
_POINT_GAIN = 8.0  # brings the points' spread near that of the features


class PoseHead(nn.Module):
    mean_points: Tensor
    """(K * 2,): the training faces' mean, which a recipe sets."""
    to_cross_matrix: Tensor

    def __init__(self, width: int, points: int = 68) -> None:
        super().__init__()
        self.register_buffer("mean_points", torch.zeros(2 * points))
        levi_civita = torch.linalg.cross(torch.eye(3)[:, None], torch.eye(3)[None])
        self.register_buffer("to_cross_matrix", -levi_civita.view(9, 3), persistent=False)
        self.hidden, self.axes = nn.Linear(2 * points + width, _HIDDEN), nn.Linear(_HIDDEN, 6)
        nn.init.zeros_(self.axes.weight)
        self.axes.bias = nn.Parameter(torch.tensor([4.0, 0, 0, 0, 4, 0]))

    def forward(self, points: Tensor, features: Tensor) -> Tensor:
        """(N, K, 2) points and (N, width) features to (N, 3, 3), whose columns are the axes."""
        shape = _POINT_GAIN * (points.detach().flatten(1) - self.mean_points)
        axes = self.axes(self.hidden(torch.cat([shape, features], dim=1)).relu())
        rightward, roughly_down = axes.view(-1, 6, 1).split(3, dim=1)
        # Gram-Schmidt by two cross products, each a matrix product: that takes the fewest nodes.
        cross = (self.to_cross_matrix @ rightward).view(-1, 3, 3)
        backward = cross @ roughly_down
        columns = torch.cat([rightward, -cross @ backward, backward], dim=2)
        rotation: Tensor = columns / columns.norm(dim=1, keepdim=True)
        return rotation
