import csv
import json
import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facepin.encoding import csv_lines, json_line

scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@given(st.dictionaries(st.text(), values, max_size=3))
def test_any_json_survives_on_one_line(record):
    record |= {"image": "caf\udce9\n.jpg", "hash": 2**80, "faces": [{"crop": "\udce9"}]}
    line = json_line(record)
    assert (json.loads(line), line.count(b"\n")) == (record, 1)


@given(st.lists(st.floats(allow_infinity=False), max_size=5))
def test_an_array_fills_a_cell_with_each_number(numbers):
    (row,) = csv.reader([csv_lines([["a,b", np.array(numbers), "-x"]])])
    assert (row[0], row[-1]) == ("a,b", "'-x")
    read = [float(cell) if cell else None for cell in row[1:-1]]
    assert read == [None if math.isnan(number) else number for number in numbers]
