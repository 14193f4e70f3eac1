"""Packages whose names are imported on first use, so that a command loads only what it needs."""

import importlib
import sys
from collections.abc import Mapping


def import_name(package: str, modules: Mapping[str, str], name: str) -> object:
    """The work of a package's `__getattr__`. `modules` says which of its modules has each name."""
    if name not in modules:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    value = getattr(importlib.import_module(f"{package}.{modules[name]}"), name)
    setattr(sys.modules[package], name, value)
    return value
