import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold import InputError
from fourfold.files.joining import match_ids


def match(left, right):
    return match_ids(pl.Series(left), pl.Series(right), "a.csv", "b.csv").tolist()


@given(order=st.permutations(range(12)), stored=st.sampled_from([int, float, str]))
def test_ids_match_however_they_are_stored(order, stored):
    assert match([stored(i) for i in order], [str(i) for i in range(12)]) == order


def test_large_ids_stay_apart():
    assert match([2**62, 2**62 + 1], [str(2**62 + 1), str(2**62)]) == [1, 0]


@pytest.mark.parametrize(
    ("left", "right", "problem"),
    [
        (range(8170), range(8215), r'45 of 8,215 ids in b.csv are not in a.csv \(such as "8170"'),
        (["007"], [7], r'in a.csv is not in b.csv \("007"\); .* in b.csv is not in a.csv \("7"\)'),
        ([1, 2], [2, 1, 2], r'b.csv has 1 id on more than one row \("2"\)'),
        (["a", " ", None], ["a"], r"a.csv has 2 rows without an id \(first in row 2"),
    ],
)
def test_every_id_must_pair_once(left, right, problem):
    with pytest.raises(InputError, match=problem):
        match(left, right)
