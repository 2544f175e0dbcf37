import errno
import os
import subprocess
import sys

import pytest

from fourfold import InputError
from fourfold.files.writing import write_whole

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and devices")


@pytest.mark.parametrize("content", ["é", "é".encode(), lambda file: file.write("é".encode())])
def test_every_kind_of_content(tmp_path, content):
    write_whole(tmp_path / "out", content)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"\xc3\xa9"]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), InputError)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(saved, tmp_path, failure, raised):
    def fail(file):
        file.write(b"half")
        raise failure

    with pytest.raises(raised):
        write_whole(saved("old"), fail)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_safe_under_any_name(saved, tmp_path, link):
    source = saved("data")
    link(source, tmp_path / "alias")
    with pytest.raises(InputError, match="is an input"):
        write_whole(tmp_path / "alias", "report", inputs=[source])
    assert source.read_text() == "data"


@posix
def test_links_and_permissions_are_kept(saved, tmp_path):
    usual, private = saved("", "usual"), saved("old", "private")
    private.chmod(0o600)
    (tmp_path / "link").symlink_to(private)
    write_whole(tmp_path / "link", "new")
    write_whole(tmp_path / "fresh", "new")
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)
    assert (tmp_path / "fresh").stat().st_mode == usual.stat().st_mode


@pytest.mark.parametrize(("name", "problem"), [("a/b", "Create its folder"), (".", "directory")])
def test_bad_places_are_named(tmp_path, name, problem):
    with pytest.raises(InputError, match=problem):
        write_whole(tmp_path / name, "report")


@posix
def test_standard_output_is_added_to_and_polars_stays_unloaded(saved):
    code = (
        "import sys; from fourfold.files.writing import write_whole; print('one');"
        "write_whole('/dev/stdout', 'two\\n'); print('polars' in sys.modules)"
    )
    log = saved("before\n")
    with log.open("a") as output:
        subprocess.run([sys.executable, "-c", code], stdout=output, check=True)
    assert log.read_text() == "before\none\ntwo\nFalse\n"
