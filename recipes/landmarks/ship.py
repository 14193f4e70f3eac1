"""Write trained landmarkers as int8 files, with confidence and gaze calibrated on the pack."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from facepin.training.landmarks.head_task import IBUG, HeadTask
from facepin.training.landmarks.mesh_layout import MESH
from facepin.training.landmarks.shipping import Shipped
from recipes import arrays
from recipes.common import arguments
from recipes.landmarks.examples import FacePack
from recipes.landmarks.mesh_outputs import ShippedMesh
from recipes.landmarks.train import NETS


@torch.no_grad()
def centre_eyeballs(shipped: ShippedMesh, portraits: HeadTask) -> None:
    """Most people who face the camera look into it, so their median gaze is 0."""
    answers = [answer for answer, _ in portraits.held_out_answers(shipped.net)]
    frontal = torch.cat([answer.rotation[:, 2, 2] for answer in answers]) > 0.97
    right, left = torch.cat(list(map(shipped.iris_offsets, answers)))[frontal].median(dim=0).values
    mirror = torch.tensor([-1, 1])
    shift = (right + left * mirror) / 2
    shipped.eyeballs[:, :2] += torch.stack([shift, shift * mirror])


@torch.no_grad()
def mesh_error_factor(task: HeadTask, shipped: ShippedMesh) -> float:
    """The mesh's real error over the expected one."""
    ratios = []
    for answer, labels in task.held_out_answers(shipped.net):
        misses = (answer.mesh.points - labels.mesh)[..., :2].norm(dim=2)
        ratios.append(misses / shipped.log_errors(answer).exp())
    return float(torch.cat(ratios).mean())


def main() -> None:
    parser = arguments(__doc__, batch=32)
    parser.add_argument("weights", type=Path, nargs="+", help="landmarker-NAME.safetensors")
    options = parser.parse_args()
    faces = FacePack(options.pack, options.most)
    for path in options.weights:
        torch.manual_seed(0)
        name = path.stem.removeprefix("landmarker-")
        net = NETS[name]().eval()
        net.load_state_dict(load_file(path))
        task = HeadTask(net, IBUG, faces.bank, faces.mixed(), faces.held_out["300w-train"], 32)
        output, samples = options.out / f"{path.stem}.onnx", task.samples()
        if name == "mesh":
            model = arrays.load(options.pack / "model.npz")
            shipped = ShippedMesh(net, mesh_error_factor(task, ShippedMesh(net, 1, model)), model)
            portraits = faces.sets["300w-train"]
            centre_eyeballs(shipped, HeadTask(net, IBUG, faces.bank, portraits, portraits, 32))
            gap = shipped.export(MESH, output, samples)
        else:
            shipped = Shipped(net, task.error_factor())
            gap = shipped.export(IBUG, output, samples, both_ways=name == "accurate")
        print(f"{output}: {gap:.2%} off the float network", flush=True)


if __name__ == "__main__":
    main()
