import os
from pathlib import Path

import pytest

from inkread.errors import InkreadError, UsageError
from inkread.utils.atomic_write import write_atomically, write_file
from inkread.utils.output_path import check_output_path

SIGNATURE = rb"\Aown"


def test_interrupted_write_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as temporary_path:
        temporary_path.write_text("ne")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("a.txt", "old")]
    with pytest.raises(InkreadError, match="cannot write"):
        write_file(path / "below-a-file", "x")


def test_content_is_synced_before_the_rename_and_the_directory_after(tmp_path, monkeypatch):
    path, calls = tmp_path / "a.txt", []
    path.write_text("old")
    path.chmod(0o600)
    monkeypatch.setattr(
        os, "fsync", lambda fd: calls.append((os.fstat(fd).st_ino, path.read_text()))
    )
    write_file(path, "new")
    assert calls == [(path.stat().st_ino, "old"), (tmp_path.stat().st_ino, "new")]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("content", [None, "", "own output"])
def test_new_path_empty_file_and_own_output_are_accepted(content):
    path = Path("out")
    if content is not None:
        path.write_text(content)
    assert check_output_path(path, "--out", inputs=[Path("missing")], signature=SIGNATURE) is None


@pytest.mark.parametrize("signature", [SIGNATURE, None, lambda path: False])
def test_file_of_another_kind_is_refused(signature):
    Path("out").write_text("not own")
    with pytest.raises(UsageError, match=r"--out out .* not an earlier output"):
        check_output_path(Path("out"), "--out", signature=signature)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_input_is_refused_under_any_name(link):
    Path("in").write_text("own")
    link(Path("out"), "in")
    with pytest.raises(UsageError, match="overwrite an input"):
        check_output_path(Path("out"), "--out", inputs=[Path("in")], signature=SIGNATURE)


@pytest.mark.parametrize("name", ["-", ".", "file/below", "directory/../other"])
def test_unusable_or_shared_path_is_refused(name):
    Path("file").touch()
    Path("directory").mkdir()
    with pytest.raises(UsageError, match="--out"):
        check_output_path(Path(name), "--out", inputs=[Path("other")], signature=SIGNATURE)
