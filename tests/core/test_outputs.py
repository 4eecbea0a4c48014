import os
import shutil
from pathlib import Path

import pytest

from rgl import InputError
from rgl.core.outputs import check_outputs, is_written_by_rgl, write_output_text


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_only_what_rgl_wrote_and_nobody_edited_is_replaced():
    (path := Path("clip.vtt")).write_text("by hand")
    with pytest.raises(InputError, match=r"clip\.vtt: exists, and RGL did not write it.*--overwrite"):
        write_output_text(path, "first")
    assert path.read_text() == "by hand"
    write_output_text(path, "first", overwrite=True)
    write_output_text(path, "second")
    for edit in ("sekond", "by hand"):
        path.write_text(edit)
        with pytest.raises(InputError, match="has been changed since"):
            check_outputs([path])


def test_the_records_move_with_their_folder_and_hold_no_name():
    write_output_text(Path("private/holiday.txt"), "boxes")
    shutil.copytree("private", "copy")
    assert is_written_by_rgl(Path("copy/holiday.txt"))
    [record] = Path("copy/.rgl").iterdir()
    assert set(record.name + record.read_text()) <= set("0123456789abcdef \n")
    assert not is_written_by_rgl(Path(shutil.copy("copy/holiday.txt", "copy/kept.txt")))


@pytest.mark.parametrize("name", ["in/photo.jpg", "new/../in/photo.jpg", "folder link/photo.jpg", "soft", "hard"])
def test_an_input_is_never_replaced(name):
    write_output_text(photo := Path("in/photo.jpg"), "pixels")
    Path("folder link").symlink_to("in")
    Path("soft").symlink_to(photo)
    Path("hard").hardlink_to(photo)
    for output, given in ((Path(name), photo.absolute()), (photo, name)):
        with pytest.raises(InputError, match="is the input"):
            write_output_text(output, "summary", [given], overwrite=True)
    assert photo.read_text() == "pixels"


def test_a_link_a_pipe_and_one_name_for_two_outputs_are_refused():
    Path("link").symlink_to("gone")
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="did not write"):
        check_outputs([Path("link")])
    with pytest.raises(InputError, match="a pipe"):
        check_outputs([Path("pipe")], overwrite=True)
    with pytest.raises(InputError, match="written twice"):
        check_outputs([Path("a.json"), Path("a.json").absolute()], overwrite=True)


def test_a_stop_between_the_record_and_the_file_leaves_the_old_file_rgls(monkeypatch):
    write_output_text(path := Path("boxes.txt"), "first")
    rename = Path.replace

    def stop(temporary, target):
        if target == path:
            raise KeyboardInterrupt
        return rename(temporary, target)

    monkeypatch.setattr(Path, "replace", stop)
    for text in ("second", "third"):
        with pytest.raises(KeyboardInterrupt):
            write_output_text(path, text)
    assert path.read_text() == "first" and is_written_by_rgl(path)
