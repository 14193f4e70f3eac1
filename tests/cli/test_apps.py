import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from facepin.cli.commands import app

PHOTOS = Path(__file__).parents[2] / "examples" / "photos"


def test_version(cli):
    result = cli("--version")
    assert (result.returncode, result.stdout) == (0, f"facepin {version('facepin')}\n")


def test_help_lists_every_command_and_each_quick_one_has_its_own(cli):
    listing = cli("--help").stdout
    for name in ("find", "measure", "align", "anonymize"):
        assert name in listing
        assert "--min-face" in cli(name, "--help").stdout
    assert "train" in listing


def command_lines(command, words=()):
    yield words
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_lines(subcommand, (*words, name))


@pytest.mark.parametrize("command", list(command_lines(get_command(app))), ids=" ".join)
def test_help_shows_examples(command):
    lines = map(str.strip, CliRunner().invoke(app, [*command, "--help"]).output.splitlines())
    assert any(line.startswith(" ".join(["facepin", *command, ""])) for line in lines)


def closing(*streams):
    return {"preexec_fn": lambda: [os.close(stream) for stream in streams]}


def test_closed_streams_are_no_fault_when_they_are_not_needed(cli, tmp_path):
    result = cli("find", PHOTOS, "-o", tmp_path / "a.jsonl", **closing(0, 1, 2))
    assert (result.returncode, len((tmp_path / "a.jsonl").read_text().splitlines())) == (0, 2)
    printed = cli("find", PHOTOS, **closing(2)).stdout
    assert printed == (tmp_path / "a.jsonl").read_text()


@pytest.mark.parametrize(
    ("arguments", "stream", "message"),
    [([], 0, "give files"), (["-"], 0, "input is closed"), ([PHOTOS], 1, "output is closed")],
)
def test_a_closed_stream_that_is_needed_is_named(cli, arguments, stream, message):
    result = cli("find", *arguments, **closing(stream))
    assert (result.returncode, message in result.stderr) == (1, True)


def test_a_full_or_abandoned_output_ends_the_command_quietly():
    reader, abandoned = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "facepin", "find", PHOTOS]
    with Path("/dev/full").open("wb") as full:
        for output, message in ((full, "No space left on device\n"), (abandoned, "")):
            result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
            assert result.returncode == 1
            assert result.stderr.removeprefix("facepin: [Errno 28] ") == message


@pytest.mark.parametrize("library", ["typer", "numpy._core.multiarray", "cv2", "filelock"])
def test_ctrl_c_while_a_library_loads(cli, tmp_path, library):
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\n"
        "def hook(event, arguments):\n"
        f"    if event == 'import' and arguments[0] == {library!r}:\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(hook)\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    result = cli("find", PHOTOS, "-o", tmp_path / "a.jsonl", env=environment)
    assert (result.returncode, "Error" in result.stderr) == (130, False)
