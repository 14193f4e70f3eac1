import os
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from facepin.drafts import remove_abandoned, scratch_folder
from facepin.files import atomic


def die_in(block, **options):
    script = "import os\nfrom facepin import drafts, files\n"
    script += f"with {block} as path:\n path.touch(); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", script], **options).returncode == -signal.SIGKILL


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o775])
def test_a_replaced_file_keeps_its_permissions_and_its_draft_is_private(tmp_path, mode):
    path = tmp_path / "a.txt"
    path.touch()
    path.chmod(mode)
    with atomic(path) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


def test_the_next_attempt_clears_a_killed_ones_draft(tmp_path):
    die_in("files.atomic('a.txt')", cwd=tmp_path)
    assert names(tmp_path)
    with atomic(tmp_path / "a.txt") as draft:
        assert not draft.exists()
        draft.touch()
    assert names(tmp_path) == ["a.txt"]


def test_a_sweep_removes_abandoned_drafts_only(tmp_path):
    die_in("files.atomic('deep/a.txt')", cwd=tmp_path)
    with atomic(tmp_path / "deep/b.txt") as draft:
        draft.touch()
        remove_abandoned(tmp_path, recursive=True)
    assert names(tmp_path / "deep") == ["b.txt"]


def test_a_killed_runs_scratch_folder_goes_when_the_next_is_made(tmp_path, monkeypatch):
    die_in("drafts.scratch_folder()", env=os.environ | {"TMPDIR": str(tmp_path)})
    assert names(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder(tidy=True) as first, scratch_folder(tidy=True):
        assert first.is_dir()
    assert names(tmp_path) == []


def test_writers_of_one_file_never_mix(tmp_path):
    def write(number):
        with atomic(tmp_path / "a.txt") as draft:
            for _ in range(20):
                with draft.open("a") as file:
                    file.write(f"{number} ")
        return len(set((tmp_path / "a.txt").read_text().split()))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write, range(200))) == {1}
    assert names(tmp_path) == ["a.txt"]
