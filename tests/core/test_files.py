import errno
import os

import h5py
import pytest

from graph_builders.files import replacing, write_text
from rgl.core.errors import InputError
from rgl.core.files import check_writable, read_text

TEXT = "The chef’s crème brûlée cools.\nTwo men walk.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le"])
@pytest.mark.parametrize("text", [TEXT, TEXT * 500, "plain", ""])
def test_text_is_read_in_each_encoding(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize(
    "text", ["犬が走る。", "é", "🐶 ✅", "25 ℃, № 3", '{\n "1": [\n  "a lake \xa0"\n ]\n}', "<>{}[]|~"]
)
def test_unusual_utf8_stays_as_it_is(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (TEXT.encode() + b"A caf\xe9.\n", "line 3: is not UTF-8"),
        (TEXT.encode("utf-8-sig") + b"\xe9.\n", "line 3: is not UTF-8"),
        (TEXT.encode() * 500 + b"\xa0", "line 1001: is not UTF-8"),
        ("The chef’s shop is in 大阪.".encode("shift_jis"), "line 1: is not UTF-8"),
        ("One.\rA naïve chef.".encode("mac_roman"), "line 2: is not UTF-8"),
        (TEXT.encode("cp1252"), "line 1: is not UTF-8"),
        (b"A dog\0 runs.", "NUL"),
        (b"{\\rtf1\\ansi\n\\f0 Two men walk.}", "is RTF"),
    ],
    ids=["stray byte", "after a mark", "long", "shift jis", "mac roman", "windows", "nul", "rtf"],
)
def test_what_would_be_garbled_is_refused(tmp_path, data, said):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(InputError, match=rf"a\.txt[:,] .*{said}"):
        read_text(tmp_path / "a.txt")


@pytest.mark.parametrize("name", ["a" * 250 + ".json", "語" * 83 + ".vtt", "a." + "b" * 253], ids=len)
def test_the_longest_names_are_written(tmp_path, name):
    check_writable(tmp_path / name)
    write_text(tmp_path / name, "whole")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "whole")]


def full_disk(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    "write", [full_disk, lambda path: path.read_bytes(), lambda path: h5py.File(path, "r+"), lambda path: path.touch()]
)
def test_errors_name_the_real_path(tmp_path, write):
    (path := tmp_path / "taken.h5").mkdir()
    with pytest.raises(OSError, match=r"taken\.h5") as caught, replacing(path) as temporary:
        write(temporary)
    assert caught.value.filename == str(path) and "partial" not in str(caught.value)
    assert list(tmp_path.iterdir()) == [path]


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="input"), replacing(tmp_path / "output"):
        (tmp_path / "input").read_bytes()


def test_checking_an_output_changes_nothing(tmp_path):
    (old := tmp_path / "old.json").write_text("kept")
    for path in (old, tmp_path / "new.json", tmp_path / "new/../deeper/still/new.json"):
        check_writable(path)
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "kept"


@pytest.mark.parametrize(
    ("name", "said"),
    [(".", "is a folder"), ("file/new/a.json", "file is a file"), ("new/" + "a" * 256, "too long")],
    ids=["folder", "under a file", "long"],
)
def test_an_output_that_cannot_be_written_is_refused(tmp_path, name, said):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=said):
        check_writable(tmp_path / name)
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="permissions do not bind this user")
def test_a_folder_without_permission_is_refused(tmp_path):
    (tmp_path / "locked").mkdir(0o500)
    with pytest.raises(InputError, match=r"a\.json: cannot be written \(Permission denied"):
        check_writable(tmp_path / "locked/a.json")
