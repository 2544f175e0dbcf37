import pytest

from fourfold import InputError

CLEAN = {"y": [1, 0, 1], "p": [0.9, 0.2, 0.75]}
ROWS = "1,0.9\n0,0.2\n1,0.75\n"


@pytest.mark.parametrize(
    "content",
    [
        "y;p\n1;0,9\n0;0,2\n1;0,75",
        "sep=;\ny;p\n1;0,9\n0;0,2\n1;0,75",
        'y,p\n1,"0,9"\n0,"0,2"\n1,"0,75"\n',
        "y\tp\n1\t0,9\n0\t0,2\n1\t0,75\n",
        "y|p\n1|0.9\n0|0.2\n1|0.75\n",
        '"y" "p"\n"1" 1 0.9\n"2" 0 0.2\n"3" 1 0.75\n',
        '"y","p"\n"1",1,0.9\n"2",0,0.2\n"3",1,0.75\n',
        "y\tp\n5\t1\t0.9\n2\t0\t0.2\n9\t1\t0.75\n",
        ",y,p\n0,1,0.9\n1,0,0.2\n2,1,0.75\n",
        "Results\n,y,p\n0,1,0.9\n1,0,0.2\n2,1,0.75\n",
        " y , p \n" + ROWS,
        "\n\nResults\n\ny,p\n" + ROWS,
        "Results,\n,\ny,p\n" + ROWS,
        "Results, May\n\ny,p\n" + ROWS,
        "Results; May; final\ny,p\n" + ROWS,
        "Results, May, final, checked\ny,p\n" + ROWS,
        "Results, May\ny;p\n1;0,9\n0;0,2\n1;0,75",
        "Model:,forest\ny,p\n" + ROWS,
        "Details,Values\ny,p\n" + ROWS,
        "# seed=1, lr=0.1\ny,p\n" + ROWS,
        "y,p,,\n1,0.9,,\n0,0.2\n1,0.75,\n",
        "y,p\n1,0.9,\n0,0.2,\n1,0.75,\n",
    ],
)
def test_every_layout_gives_the_clean_table(read, content):
    assert read(content) == CLEAN


def test_a_first_row_of_words_is_still_data(read):
    assert read("y,p\ncat,oops\ndog,0.5\n") == {"y": ["cat", "dog"], "p": ["oops", "0.5"]}
    assert read(",y,p\na,cat,dog\nb,ant,bee\n") == {"y": ["cat", "ant"], "p": ["dog", "bee"]}
    assert read("y,p\n\ncat,dog\n\nant,bee\n") == {"y": ["cat", "ant"], "p": ["dog", "bee"]}


def test_other_separators_inside_cells_are_text(read):
    assert read("y,tags\n1,a;b;c\n0,d;e;f\n") == {"y": [1, 0], "tags": ["a;b;c", "d;e;f"]}


def test_classes_may_name_columns(read):
    assert read("May\ny,0,1\n1,0.25,0.75\n") == {"y": [1], "0": [0.25], "1": [0.75]}
    assert read("0,1\n0,1\n1,1\n") == {"0": [0, 1], "1": [1, 1]}


def test_unquoted_decimal_commas_are_not_row_names(read):
    with pytest.raises(InputError, match=r"line 2 .* 4 fields where 3"):
        read("id,y,p\n1,1,0,9\n2,0,0,2\n")


def test_a_missing_header_is_named(read):
    with pytest.raises(InputError, match="starts with numbers"):
        read(ROWS)
