from importlib.metadata import version


def test_version(cli):
    result = cli("--version")
    assert (result.returncode, result.stdout) == (0, f"facepin {version('facepin')}\n")
