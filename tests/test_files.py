import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bitflume.files import replacing, write_files, writing_to
from bitflume.spec.errors import InputError


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "x.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with replacing(pipe) as draft:
            draft.write_text("new")
        assert reader.read() == "new"
    assert pipe.is_fifo()


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path, {"a": "old", "gone": b"old"})
    return tmp_path


def texts(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_no_file_changes_unless_all_can_be_written(folder):
    with pytest.raises(InputError, match="cannot write to"), writing_to(folder):
        write_files(folder, {"a": "new", "sub/b": folder / "missing"}, stale=["gone"])
    assert texts(folder) == {"a": "old", "gone": "old"}


def test_an_interrupt_between_two_files_waits_for_the_rest(folder, monkeypatch):
    def replace_then_interrupt(draft, target):
        monkeypatch.undo()
        draft.replace(target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", replace_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_files(folder, {"a": "new", "sub/b": "new"}, stale=["gone"])
    assert texts(folder) == {"a": "new", "b": "new"}


def test_runs_that_write_to_one_folder_take_turns(tmp_path):
    def add_one(_):
        with writing_to(tmp_path):
            count = len(texts(tmp_path))
            time.sleep(0.01)
            write_files(tmp_path, {str(count): ""})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(4)))
    assert sorted(texts(tmp_path)) == ["0", "1", "2", "3"]
