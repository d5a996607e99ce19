import os
import pty
import stat
import subprocess
import sys

import pytest

from sorry_env import SorryError
from sorry_env._util.files import check_writable, open_atomically, write_atomically


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_and_its_target_is_written(exists, tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    if exists:
        target.write_text("old")
    link.symlink_to(target)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert target.read_text() == "new"


def test_a_fifo_is_written_through(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    check_writable(fifo)
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(fifo, b"through")
    assert os.read(reader, 99) == b"through"
    assert fifo.is_fifo()
    os.close(reader)


def test_a_device_is_written_through(tmp_path):
    reader, terminal = pty.openpty()
    (link := tmp_path / "terminal").symlink_to(os.ttyname(terminal))
    write_atomically(link, "through")
    assert os.read(reader, 99) == b"through"
    assert link.is_char_device()
    os.close(reader)
    os.close(terminal)


def test_a_link_to_redirected_output_is_added_to(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "output")
    code = "from sorry_env._util.files import *; write_atomically(Path('link'), 'rows '); print('table')"
    with (tmp_path / "output").open("a") as output:
        subprocess.run([sys.executable, "-c", code], stdout=output, cwd=tmp_path, check=True)
    assert (tmp_path / "output").read_text() == "rows table\n"


def test_a_file_keeps_its_mode_and_survives_a_failed_write(tmp_path):
    path = tmp_path / ("x" * 250)
    path.touch(0o600)
    write_atomically(path, "old")
    with pytest.raises(ZeroDivisionError), open_atomically(path) as file:
        file.write(str(1 / 0))
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("old", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        write_atomically(tmp_path / "no" / "file", "text")
    assert caught.value.filename == str(tmp_path / "no" / "file")
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    for name in ("no/file", ".", "loop", "x" * 300):
        with pytest.raises(SorryError, match="cannot write"):
            check_writable(tmp_path / name)
