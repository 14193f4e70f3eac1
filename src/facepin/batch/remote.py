"""Inputs through PyArrow: URIs of any of its file systems, and Parquet tables."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet

from facepin.batch.tasks import Task, absolute, is_uri
from facepin.errors import FacepinError, ImageError

_NAME_COLUMNS = ("image", "path")


@contextmanager
def explained(name: str, kind: type[FacepinError] = FacepinError) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise kind(f"{name}: {error}") from error


def locate(name: str) -> tuple[Any, str]:
    """The file system of a path or URI, and the path within it."""
    if not is_uri(name):
        return pyarrow.fs.LocalFileSystem(), absolute(name)
    uri = urlsplit(name, allow_fragments=False)
    system, top = _system(f"{uri.scheme}://{uri.netloc}/" + f"?{uri.query}" * bool(uri.query))
    return system, top.rstrip("/") + unquote(uri.path).rstrip("/")


@cache
def _system(uri: str) -> tuple[Any, str]:
    """Opening a bucket takes requests of its own, so it is done once."""
    system, top = pyarrow.fs.FileSystem.from_uri(uri)
    return system, top


def read(uri: str) -> bytes:
    with explained(uri, ImageError):
        system, path = locate(uri)
        with system.open_input_stream(path, compression=None) as stream:
            return bytes(stream.read())


def below(system: Any, path: str, suffixes: Container[str]) -> Iterator[str]:
    """A file itself, or the visible files with these suffixes below a folder, by name."""
    if system.get_file_info(path).type != pyarrow.fs.FileType.Directory:
        yield path
        return
    for entry in sorted(system.get_file_info(pyarrow.fs.FileSelector(path)), key=lambda e: e.path):
        wanted = not entry.is_file or PurePosixPath(entry.path).suffix.lower() in suffixes
        if wanted and not entry.base_name.startswith("."):
            yield from below(system, entry.path, suffixes)


def files(uri: str, suffixes: Container[str]) -> Iterator[Task]:
    if urlsplit(uri).password:
        raise FacepinError("results would repeat the URI's password: put it in the environment")
    start, mark, query = uri.partition("?")
    with explained(uri):
        system, top = locate(uri)
        for path in below(system, top, suffixes):
            yield Task(start.rstrip("/") + quote(path.removeprefix(top)) + mark + query)


def name_column(schema: Any, source: str) -> str:
    for column in _NAME_COLUMNS:
        if column in schema.names and _is_text(schema.field(column).type):
            return column
    got = ", ".join(f"{field.name} ({field.type})" for field in schema)
    raise FacepinError(f"{source} needs a text column named image or path; it has {got}")


def tasks(batch: Any, source: str) -> list[Task]:
    """One for each row of a table with names, and perhaps a `bytes` column."""
    names: Sequence[str] = batch[name_column(batch.schema, source)].to_pylist()
    data = batch["bytes"].to_pylist() if "bytes" in batch.schema.names else [None] * len(names)
    return [Task(name or "", image) for name, image in zip(names, data, strict=True)]


def table(name: str) -> Iterator[Task]:
    """The rows of a Parquet file, or of a folder of them."""
    with explained(name):
        system, top = locate(name)
        for path in below(system, top, {".parquet"}):
            with pyarrow.parquet.ParquetFile(path, filesystem=system, pre_buffer=False) as file:
                columns = [name_column(file.schema_arrow, name), "bytes"]
                for batch in file.iter_batches(256, columns=columns, use_threads=False):
                    yield from tasks(batch, name)


def _is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())
