from dataclasses import replace

import numpy as np
import pytest
import torch

from facepin import Finder
from facepin.datasets import LabelledFace, LabelledImage
from facepin.training.bank import Bank, warp_by_gathering, warp_by_opencv
from facepin.training.detection.crops import DetectorCrops, Source
from facepin.training.landmarks.examples import Examples, HeadExamples, look
from facepin.training.landmarks.framing import frames_of
from facepin.training.landmarks.net import fast_net, mesh_net
from facepin.training.landmarks.task import NO_VARIATION, LandmarkTask

CPU = torch.device("cpu")


def test_the_gpu_warp_equals_opencv(portrait):
    pixels = torch.tensor(portrait).reshape(-1, 3)
    matrix = torch.tensor([[[0.9, 0.4, -9.0], [-0.4, 0.9, 30.0]]])
    arguments = pixels, torch.tensor([0]), torch.tensor([[512, 600]]), matrix, 96
    assert (warp_by_gathering(*arguments) - warp_by_opencv(*arguments)).abs().mean() < 1


def test_landmark_labels_follow_turns_and_flips(finder, portrait):
    torch.manual_seed(0)
    faces = finder.find(portrait)
    examples = Examples.at([0], frames_of(faces.landmarks), faces.landmarks, CPU)
    bank = Bank([portrait], np.array, CPU)
    variation = replace(NO_VARIATION, loose_frame=0.3, flipped=0.5)
    task = LandmarkTask(fast_net(), faces.scheme, bank, examples, examples, 24, variation)
    batch = task.draw()
    found = finder.landmarker.file.run(batch.pixels.byte().numpy())[0]
    assert np.linalg.norm(found - batch.labels.points.numpy(), axis=2).mean() < 0.02


def test_the_mesh_and_rotation_follow_a_turn_and_a_flip(finder, astronaut):
    mesher = Finder(landmarker="mesh")
    flat, solid = finder.find(astronaut), mesher.find(astronaut)
    plain = Examples.at([0], frames_of(flat.landmarks), flat.landmarks, CPU)
    examples = HeadExamples(
        **vars(plain),
        five=torch.tensor(flat.five_points),
        mesh=torch.tensor(np.dstack([solid.landmarks, solid.depth])),
        mesh_slack=torch.zeros(1),
        rotation=torch.tensor(solid.rotation),
        expressions=torch.tensor(solid.expressions),
        expression_weights=torch.ones(1, 51),
        uncovered=torch.ones(1, 68),
    )
    turn, flip = torch.tensor([[0, 0, 0, 0.3]]), torch.tensor([True])
    view = look(Bank([astronaut], np.array, CPU), examples, mesh_net().side, turn, flip)
    labels, file = examples.seen_in(view, flat.scheme), mesher.landmarker.file
    found = dict(zip(file.output_names, file.run(view.pixels.byte().numpy()), strict=True))
    assert abs(found["landmarks"] - labels.mesh[..., :2].numpy()).mean() < 0.012
    assert abs(found["depth"] - labels.mesh[..., 2].numpy()).mean() < 0.02
    assert found["rotation"] == pytest.approx(labels.rotation.numpy(), abs=0.08)


def test_detector_labels_follow_mosaics_turns_and_flips(portrait):
    torch.manual_seed(0)
    finder = Finder(landmarker=None, min_face=8)
    face = finder.find(portrait)[0]
    labels = [LabelledImage("portrait", [LabelledFace(face.box, face.landmarks)])]
    crops = DetectorCrops(Bank([portrait], np.array, CPU), labels)
    batch = crops.draw(crops.aims([Source([0], 1, turned=0.5)]), 12)
    gaps = []
    for pixels, boxes, points, wanted in zip(*batch[:3], batch.wanted, strict=True):
        found = finder.find(pixels.byte().numpy()).landmarks + 0.5
        for box, five in zip(boxes[wanted].numpy(), points[wanted].numpy(), strict=True):
            distances = np.linalg.norm(found - five, axis=2).mean(axis=1)
            gaps.append(distances.min(initial=99) / (box[2] - box[0]))
    assert len(gaps) >= 12
    assert np.percentile(gaps, 80) == pytest.approx(0, abs=0.12)  # swapped sides would give 0.3
