import numpy as np
import pytest
import torch

from facepin import Finder
from facepin.datasets import LabelledFace, LabelledImage
from facepin.training.bank import Bank, warp_by_gathering, warp_by_opencv
from facepin.training.detection.crops import DetectorCrops, Source
from facepin.training.landmarks.net import fast_net, frames_of
from facepin.training.landmarks.task import Examples, LandmarkTask, Variation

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
    variation = Variation(loose_frame=0.3, covered=0, soft=0, wrong_way_up=0, light=0)
    task = LandmarkTask(fast_net(), faces.scheme, bank, examples, examples, 24, variation)
    pixels, drawn = task.draw()
    found = finder.landmarker.file.run(pixels.byte().numpy())[0]
    assert np.linalg.norm(found - drawn.points.numpy(), axis=2).mean() < 0.02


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
