import pytest

from facepin.evaluation.boxes import average_precision

A, B, C = [0, 0, 9, 9], [20, 0, 29, 9], [40, 0, 49, 9]


@pytest.mark.parametrize(
    ("found", "truth", "counted", "expected"),
    [
        ([A, B], [A, B], [True, True], 1),
        ([A], [A, B], [True, True], 1 / 2),
        ([C, A, B], [A, B], [True, True], 2 / 3),  # the later, better precision counts for both
        ([A, A, B], [A, B], [True, True], (1 + 2 / 3) / 2),  # a second box on a face is false
        ([B, B, A], [A, B], [True, False], 1),  # boxes on an ignored face cost nothing
        ([[0, 0, 4, 9]], [A], [True], 1),  # 5 of 10 columns, since both edges count
        ([[0, 0, 3.9, 9]], [A], [True], 0),
        ([], [A], [True], 0),
        ([A], [], [], 0),
    ],
)
def test_average_precision(found, truth, counted, expected):
    scores = [1 - i / 10 for i in range(len(found))]
    assert average_precision([(found, scores, truth, counted)]) == pytest.approx(expected)


def test_boxes_are_ranked_across_pictures():
    pictures = [([A], [0.5], [A], [True]), ([A], [0.9], [], [])]
    assert average_precision(pictures) == pytest.approx(0.5)
