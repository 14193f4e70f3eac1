import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from facepin.classic.rowley import arbitration, merging
from facepin.classic.rowley.detections import Detections, Squares
from facepin.classic.rowley.pyramid import zooms
from facepin.classic.rowley.training.arbiters import Arbiter

ZOOMS = zooms(320, 240)


def detections(scores_by_place):
    scores = np.float32(list(scores_by_place.values()))
    return Detections.join([(np.array(list(scores_by_place)), scores)], scores.shape[1], ZOOMS)


def accepted(found):
    return found.places[found.scores > 0.5].tolist()


places = st.tuples(st.integers(0, 3), st.integers(0, 9), st.integers(0, 9))


@given(st.sets(places, min_size=1), st.integers(0, 3))
def test_neighbours_are_those_inside_the_cube(chosen, distance):
    found = detections({place: [1] for place in chosen})
    expected = [
        (i, j)
        for i, (own, *centre) in enumerate(found.places)
        for j, (level, *other) in enumerate(found.places)
        if abs(level - own) <= distance
        and (
            abs(np.round(centre * ZOOMS[own, ::-1] / ZOOMS[level, ::-1]) - other) <= distance
        ).all()
    ]
    assert list(zip(*found.neighbours(distance), strict=True)) == expected


@pytest.mark.parametrize(
    ("rule", "columns"), [("and", [50]), ("vote", [30, 50]), ("or", [10, 30, 50])]
)
def test_each_rule_needs_its_number_of_networks(rule, columns):
    found = detections({(0, 5, 10): [0, 0, 1], (0, 5, 30): [1, 0, 1], (0, 5, 50): [1, 1, 1]})
    assert accepted(arbitration.by_rule(found, rule, 0)) == [[0, 5, x] for x in columns]


def test_arbitration_at_a_distance_joins_near_detections():
    found = detections({(0, 60, 60): [1, 0], (1, 50, 52): [0, 1]})
    assert accepted(arbitration.by_rule(found, "and", 1)) == []
    assert [0, 60, 60] in accepted(arbitration.by_rule(found, "and", 2))


def test_an_arbiter_sees_counts_by_scale_and_network():
    found = detections(
        {
            (0, 60, 60): [1, 0, 0],
            (1, 50, 50): [1, 1, 0],
            (1, 51, 51): [0, 1, 0],
            (1, 50, 52): [1] * 3,
        }
    )
    assert arbitration.detection_counts(found)[1].tolist() == [1, 0, 0, 1, 2, 0, 0, 0, 0]


@pytest.mark.parametrize(("hidden_layers", "weights"), [(0, 10), (1, 56), (2, 91)])
def test_an_arbiter_runs_as_it_was_trained(hidden_layers, weights):
    torch.manual_seed(0)
    net = Arbiter(hidden_layers).requires_grad_(False)
    found = detections({(1, 50, 50): [1, 1, 0], (1, 51, 51): [0, 1, 0], (3, 9, 9): [0, 0, 1]})
    layers = [arbitration.Layer(layer.weight.numpy(), layer.bias.numpy()) for layer in net]
    expected = torch.sigmoid(2 * net(torch.from_numpy(arbitration.detection_counts(found))))
    np.testing.assert_allclose(arbitration.by_network(found, layers).scores, expected, atol=1e-5)
    assert sum(weight.numel() for weight in net.parameters()) == weights


def test_threshold_collapses_a_cluster_and_drops_a_loner():
    cluster = {(0, 50, 49): [0.7], (0, 50, 50): [0.9], (0, 50, 51): [0.7]}
    found = arbitration.by_rule(detections({**cluster, (0, 90, 90): [1.0]}), "and", 0)
    squares, scores = merging.threshold(found, 1, 3)
    np.testing.assert_allclose(squares.centres, [[50, 50]], atol=1e-4)
    np.testing.assert_allclose(squares.sides, [20], atol=1e-4)
    np.testing.assert_allclose(scores, [0.7])
    assert len(merging.threshold(found, 1, 4)[1]) == 0
    assert len(merging.threshold(found, 0, 1)[1]) == 4


def test_overlap_elimination_keeps_the_dominant_and_those_that_only_touch():
    centres = np.float32([[50, 50], [40, 40], [89, 50], [91, 50], [200, 9]])
    squares = Squares(centres, np.float32([60, 20, 20, 22, 20]))
    assert merging.eliminate_overlaps(squares) == [0, 2, 4]
