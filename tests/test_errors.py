import pytest

from facepin.errors import FacepinError, needs_extra


def test_a_missing_extra_names_its_packages_and_no_folder():
    wanted = r'absent is not installed. Run: pip install "pyarrow>=[\d.]+" "ray\[data\][<>=,.\d]+"$'
    with pytest.raises(FacepinError, match=wanted), needs_extra("ray"):
        import absent  # noqa: F401
