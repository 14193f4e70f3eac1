"""Inputs through PyArrow: URIs of any of its file systems, and Parquet tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet

from facepin.batch.names import absolute, is_uri
from facepin.batch.tasks import Task, Version
from facepin.errors import FacepinError

_NAME_COLUMNS = ("image", "path")


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Report PyArrow's errors as a `FacepinError` about `name`."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise FacepinError(f"{name}: {error}") from error


def locate(name: str) -> tuple[Any, str]:
    """The file system of a path or URI, and the path within it."""
    if not is_uri(name):
        return pyarrow.fs.LocalFileSystem(), absolute(name)
    uri = urlsplit(name, allow_fragments=False)
    query = f"?{uri.query}" if uri.query else ""
    system, top = _system(f"{uri.scheme}://{uri.netloc}/{query}")
    return system, top.rstrip("/") + unquote(uri.path).rstrip("/")


@cache
def _system(uri: str) -> tuple[Any, str]:
    """Opening a bucket takes requests of its own, so it is done once."""
    system, top = pyarrow.fs.FileSystem.from_uri(uri)
    return system, top


def read(uri: str) -> bytes:
    """A file's content."""
    with explained(uri):
        system, path = locate(uri)
        with system.open_input_stream(path, compression=None) as stream:
            return bytes(stream.read())


def version(uri: str) -> Version | None:
    """A file's version, at the cost of a request; None if it is missing or out of reach."""
    try:
        entry = _entry(uri)
    except FacepinError:
        return None
    return _version(entry) if entry.is_file else None


def is_folder(uri: str) -> bool:
    """Whether an argument is a folder. One with a password in it is a `FacepinError`."""
    if urlsplit(uri).password:
        raise FacepinError("results would repeat the URI's password: put it in the environment")
    return bool(_entry(uri).type == pyarrow.fs.FileType.Directory)


def below(system: Any, folder: str) -> Iterator[Any]:
    """The `FileInfo` of each visible file below a folder, by name, with one listing a folder."""
    entries = system.get_file_info(pyarrow.fs.FileSelector(folder))
    for entry in sorted(entries, key=lambda entry: entry.path):
        if entry.base_name.startswith("."):
            continue
        if entry.type == pyarrow.fs.FileType.Directory:
            yield from below(system, entry.path)
        else:
            yield entry


def files(uri: str) -> Iterator[Task]:
    """Every visible file below a folder."""
    start, mark, query = uri.partition("?")
    with explained(uri):
        system, top = locate(uri)
        for entry in below(system, top):
            name = start.rstrip("/") + quote(entry.path.removeprefix(top)) + mark + query
            yield Task(name, listed_version=_version(entry))


def table(name: str) -> Iterator[Task]:
    """The rows of a Parquet file, or of a folder of them: names, and perhaps `bytes`."""
    with explained(name):
        system, top = locate(name)
        for path in parquet_files(system, top) if is_folder(name) else [top]:
            with pyarrow.parquet.ParquetFile(path, filesystem=system, pre_buffer=False) as file:
                column = _name_column(file.schema_arrow, name)
                for batch in file.iter_batches(256, columns=[column, "bytes"], use_threads=False):
                    for row in batch.to_pylist():
                        yield Task(row[column] or "", row.get("bytes"))


def parquet_files(system: Any, folder: str) -> list[str]:
    """The paths of those below a folder."""
    return [e.path for e in below(system, folder) if e.path.lower().endswith(".parquet")]


def _entry(name: str) -> Any:
    with explained(name):
        system, path = locate(name)
        return system.get_file_info(path)


def _version(entry: Any) -> Version:
    return Version(entry.size or 0, entry.mtime_ns or 0)


def _name_column(schema: Any, source: str) -> str:
    for column in _NAME_COLUMNS:
        if column in schema.names and _is_text(schema.field(column).type):
            return column
    got = ", ".join(f"{field.name} ({field.type})" for field in schema)
    raise FacepinError(f"{source} needs a text column named image or path; it has {got}")


def _is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())
