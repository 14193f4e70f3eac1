"""Train the `mesh`, `fast` and `accurate` landmarkers, one after another, on one pack."""

import torch
from safetensors.torch import load_file
from torch import Tensor

from facepin.training.landmarks.examples import HeadExamples, look
from facepin.training.landmarks.head_task import IBUG, HeadTask
from facepin.training.landmarks.mesh_head import MeshHead
from facepin.training.landmarks.mesh_layout import ANCHORS, SURFACE
from facepin.training.landmarks.net import LandmarkNet, accurate_net, fast_net, mesh_net
from facepin.training.loop import warm_then_fall
from recipes import arrays
from recipes.common import arguments, train
from recipes.landmarks.examples import FacePack
from recipes.landmarks.head import unit

NETS = {"mesh": mesh_net, "fast": fast_net, "accurate": accurate_net}
# Factors on the sets' shares: the 68-point models have no use for expressions.
FACTORS = {
    "mesh": {"turned": 1.5, "eyes": 1.3, "300w-train": 1},
    "fast": {"turned": 0.5, "eyes": 1.5, "expressions": 0.3, "300w-train": 1.2},
    "accurate": {"turned": 0.6, "expressions": 0.3, "300w-train": 1},
}
EASED_STRENGTH, EASED_300W = 0.65, 1.7  # late in a run, crops are nearer to what users bring
_LEAST_BATCH_FOR_NORMS = 128  # a smaller one keeps the statistics that it starts with
_ANCHOR_NOISE = 0.008  # in face sizes, which the spread from the anchors must not magnify


def set_constants(net: LandmarkNet, faces: FacePack, model: arrays.Table) -> None:
    """Fit what the heads hold fixed to the training faces and their mirror images."""
    examples = faces.mixed(mistakes=0, parts=0)
    drawn = examples[torch.multinomial(examples.weights, 6000, replacement=True)]
    view = look(faces.bank, drawn, 4, flipped=torch.rand_like(drawn.weights) < 0.5)
    labels: HeadExamples = drawn.seen_in(view, IBUG)
    net.pose_head.mean_points.copy_(labels.points.mean(dim=0).flatten())
    if (head := net.mesh_head) is None:
        return
    head.spread.copy_(spread_from_anchors(labels.mesh))
    mix = torch.tensor(model["mix"]).to(head.spread)
    head.to_68.copy_(mix @ head.spread[:SURFACE])
    head.pull[:SURFACE] = torch.tensor(model["pull"])
    head.normals.copy_(torch.tensor(unit(model["mix"] @ model["normals"])))
    head.expressions.mean_shape.copy_(head.expressions.shape(labels.mesh, labels.rotation).mean(0))
    start_anchors(head, net, labels)


def spread_from_anchors(meshes: Tensor) -> Tensor:
    """(478, A) ridge weights, alike for x, y and z. Each row sums to 1, so it turns with a head."""
    values = meshes.mT.flatten(0, 1).double()
    middles = values[:, ANCHORS].mean(dim=1, keepdim=True)
    known, count = values[:, ANCHORS] - middles, len(ANCHORS)
    ridge = _ANCHOR_NOISE**2 * len(values) * torch.eye(count, device=meshes.device) / 8
    weights = torch.linalg.solve(known.T @ known + ridge, known.T @ (values - middles)).T
    return weights + (1 - weights.sum(dim=1, keepdim=True)) / count


@torch.no_grad()
def start_anchors(head: MeshHead, net: LandmarkNet, labels: HeadExamples) -> None:
    """Each anchor starts as the nearest of the 68 points, moved to its own mean place."""
    anchors, points = labels.mesh[:, ANCHORS].mean(dim=0), labels.points.mean(dim=0)
    nearest = torch.cdist(anchors[:, :2], points).argmin(dim=1)
    votes = head.votes
    votes.attention.copy_(net.head.attention[nearest])
    votes.weight[:, :3], votes.bias[:, :3] = net.head.weight[nearest], net.head.bias[nearest]
    votes.bias[:, :2] += (anchors[:, :2] - points[nearest]) / votes.units[:2]
    votes.bias[:, 3] = anchors[:, 2] / votes.units[3]


def run(name: str, net: LandmarkNet, faces: FacePack, options, seconds: float, rate: float) -> None:
    batch, factors = options.batch // (2 if name == "accurate" else 1), FACTORS[name]
    for layer in net.modules():
        if batch < _LEAST_BATCH_FOR_NORMS and isinstance(layer, torch.nn.BatchNorm2d):
            layer.requires_grad_(False)
    examples = faces.mixed(**factors)
    eased = faces.mixed(**factors | {"300w-train": EASED_300W * factors["300w-train"]}).weights
    task = HeadTask(net, IBUG, faces.bank, examples, faces.held_out["300w-train"], batch)

    def shape(progress: float) -> float:
        if progress >= options.ease_from:
            task.ease(EASED_STRENGTH, eased)
        return warm_then_fall(progress)

    train(task, options.out, f"landmarker-{name}", seconds, learning_rate=rate, rate_curve=shape)
    for set_name, held_out in faces.held_out.items():
        errors = HeadTask(net, IBUG, faces.bank, examples, held_out, 64).held_out_errors(net)
        print(name, set_name, {key: round(error, 3) for key, error in errors.items()}, flush=True)


def main() -> None:
    parser = arguments(__doc__, batch=512)
    parser.add_argument(
        "--run",
        nargs=4,
        action="append",
        required=True,
        metavar=("MODEL", "START", "SECONDS", "RATE"),
        help="a model, the weights to go on from, its time budget and its learning rate",
    )
    parser.add_argument("--ease-from", type=float, default=0.75, help="a share of the run")
    options = parser.parse_args()
    faces = FacePack(options.pack, options.most)
    for name, start, seconds, rate in options.run:
        net = NETS[name]().to(faces.bank.device)
        if net.load_state_dict(load_file(start), strict=False).missing_keys:
            set_constants(net, faces, arrays.load(options.pack / "model.npz"))
        run(name, net, faces, options, float(seconds), float(rate))


if __name__ == "__main__":
    main()
