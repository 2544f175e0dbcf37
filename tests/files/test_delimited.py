import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold import InputError
from fourfold.files.source import open_source

ROWS = "1,0.9,a\n0,0.2,b\n" * 10
HEADER = "y,p,note\n"


@pytest.fixture(params=["one block", "many blocks"], autouse=True)
def _blocks(request):
    if request.param == "many blocks":
        request.getfixturevalue("small_blocks")


@pytest.mark.parametrize(
    "noise", ["\n", "  \n", ",,\n", " , , \n", '"","",""\n', ",,,,\n", HEADER, "\ufeff" + HEADER]
)
@pytest.mark.parametrize("names", [["y"], ["p"], ["y", "p", "note"]])
def test_rows_without_data_are_passed_over(read, noise, names):
    clean = {"y": [1, 0] * 20, "p": [0.9, 0.2] * 20, "note": ["a", "b"] * 20}
    assert read(HEADER + ROWS + noise + ROWS + noise, names) == {n: clean[n] for n in names}


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("1,0.9\n" + ROWS, "2 fields where 3"),
        ("1,0.", "2 fields where 3"),
        ("1,0.9,a,b\n" + ROWS, "4 fields where 3"),
        ("1,0.9\n1,0.9,a,b\n", "2 fields where 3"),
        ('1,0.9,"a,b",c\n', "4 fields where 3"),
        ('1,0.9,"a\n' + ROWS, "never closed"),
        ('1,0.9,"a\n0,0.2,"b\n', "takes in the rows below"),
        ("1,0.9,a\0\n", "binary"),
    ],
)
def test_damage_names_its_line_even_in_columns_not_read(read, damage, problem):
    with pytest.raises(InputError, match=f"line 22 of .*{problem}"):
        read(HEADER + ROWS + damage, ["y", "p"])


@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
def test_a_row_of_totals_is_refused_but_a_class_of_that_name_is_not(read, end):
    with pytest.raises(InputError, match=r"line 4 of .* totals"):
        read("id,y,p\na,1,2\nb,3,4\nTotal,4,6" + end, ["y", "p"])
    assert read("y,p\ntotal,1\npartial,2\ntotal,3" + end)["p"] == [1, 2, 3]


@pytest.mark.parametrize(
    "units", [",-,-", ",-,$", ",,%", "name,kg,kg", ",[m2],(0-1)", "-,10^9/L,1/s", ",class,class"]
)
def test_a_row_of_units_is_refused(read, units):
    with pytest.raises(InputError, match=r"line 3 of .* row of units"):
        read(f"Results\nid,y,p\n{units}\na,1,2\nb,NA,$4\nc,5e3,6\n", ["y", "p"])


@pytest.mark.parametrize(
    "first", ["z,-,-", ",NA,NA", "z,other,", "z,other,2", ",inf,-inf", ",$4,$5", ",(1.5),(2.5)"]
)
def test_a_first_row_with_gaps_or_odd_cells_is_data(read, first):
    assert len(read(f"id,y,p\n{first}\na,1,2\nb,3,4\n", ["y", "p"])["y"]) == 3


def test_a_short_row_does_not_make_the_first_look_like_units(read):
    with pytest.raises(InputError, match=r"line 4 of .* 1 field"):
        read("id,y,p\n,cat,\n1,dog,0.5\n2\n3,cat,0.5\n")


def test_an_empty_cell_is_missing_and_its_row_stays(read):
    assert read(HEADER + ROWS + ",,c\n", ["y", "p"])["p"] == [0.9, 0.2] * 10 + [None]


def test_inch_marks_are_text(read):
    table = read(HEADER + ROWS + '1,0.5,5" nail\n0,0.25,6" nail\n')
    assert table["note"][-2:] == ['5" nail', '6" nail']


def test_a_late_large_integer_keeps_its_digits(read):
    assert read(HEADER + ROWS + "1,9007199254740993,a\n", ["p"])["p"][-1] == "9007199254740993"


def test_a_repeated_name_matters_only_in_use(read):
    assert read("y,x,x\n1,2,3\n", ["y"]) == {"y": [1]}
    with pytest.raises(InputError, match='2 columns named "x"'):
        read("y,x,x\n1,2,3\n", ["x"])


@given(
    notes=st.lists(st.text('ab,;"\n é', max_size=12), min_size=1, max_size=25),
    gaps=st.sets(st.integers(0, 25), max_size=3),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_python_writes_is_read_and_located(saved, notes, gaps, separator, ending, quoting):
    file, lines = io.StringIO(), []
    writer = csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([["Results"], ["n", "note", "p"]])
    for number, note in enumerate(notes):
        file.write(ending * (number in gaps))
        lines.append(file.getvalue().count("\n") + 1)
        writer.writerow([number, note, number + 0.5])
    source = open_source(saved(file.getvalue()))
    expected = [(n, note.strip() or None, n + 0.5) for n, note in enumerate(notes)]
    assert source.read(["n", "note", "p"], text=["note"]).rows() == expected
    assert source.locate(len(notes) // 2) == f"line {lines[len(notes) // 2]}"
