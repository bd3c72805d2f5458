"""The container: a ZIP file whose header gives the format's version, and the size and digest of the other members."""

import hashlib
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .. import limits
from ..errors import DataError
from .schema import VERSION

FORMAT = "mboost_py model"
_HEADER, _HEADER_BYTES = "header.json", 10_000
_CHUNK = 1 << 24


def write(path: Path, text: bytes, arrays: bytes | bytearray) -> None:
    """Write a model's JSON text and arrays to a ZIP file, which replaces an earlier file only once it is complete."""
    members = dict(zip(_limits(), (text, arrays), strict=True))
    for name, content in members.items():
        _check_size(name, len(content))
    digests = {name: {"bytes": len(content), "sha256": _digest(content)} for name, content in members.items()}
    header = json.dumps({"format": FORMAT, "version": VERSION, "members": digests}, indent=2).encode()
    with _replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {_HEADER: header, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def read(path: Path) -> tuple[bytearray, bytearray, int]:
    """Read and verify a file, and return its JSON text, its arrays and the version of their format."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(_member(archive, _HEADER, min(archive.getinfo(_HEADER).file_size, _HEADER_BYTES)))
                if header["format"] != FORMAT or header["version"] < 1:
                    raise ValueError("it has another format")
                if header["version"] > VERSION:
                    raise DataError(
                        f"{path.name!r} has the format version {header['version']}, and this mboost_py reads up to "
                        f"{VERSION}. Upgrade to a newer release."
                    )
                text, arrays = (_verified(archive, name, header["members"][name]) for name in _limits())
                return text, arrays, header["version"]
        except DataError:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            KeyError,
            TypeError,
            ValueError,
        ) as error:
            raise damaged(path, error) from error


def damaged(path: Path, cause: Exception) -> DataError:
    """The error for a file that is no saved model, or has been altered."""
    return DataError(
        f"{path.name!r} is not a model that mboost_py saved, or was cut short or altered since ({str(cause)[:200]}). "
        "Get a fresh copy, or fit and save the model again."
    )


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that only its owner can read until it is whole, and that then moves to the path."""
    if path.is_dir():
        raise IsADirectoryError(f"{str(path)!r} is a folder. Add a name for the model's file.")
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{str(path)!r} is a pipe, socket or device. Save the model to a regular file.")
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to save the model in. Create it first.")
    descriptor, name = tempfile.mkstemp(".tmp", ".", path.parent)
    unfinished = Path(name)
    ordinary = unfinished.with_suffix(".empty")
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        ordinary.touch(exist_ok=False)  # shows a new file's permissions: the umask cannot be read without setting it
        with suppress(OSError):  # some file systems have no permissions to change
            shutil.copymode(path if path.exists() else ordinary, unfinished)
        os.replace(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)
        ordinary.unlink(missing_ok=True)


def _limits() -> dict[str, int]:
    """The largest size in bytes of each member of the file."""
    return {"model.json": limits.FILE_TEXT, "arrays.bin": limits.FILE_ARRAYS}


def _check_size(name: str, size: int) -> None:
    if size > (limit := _limits()[name]):
        raise DataError(
            f"The model's {name} unpacks to {size:,} bytes, over the limit of {limit:,}. Save it without data=True, "
            "or with fewer terms."
        )


def _verified(archive: zipfile.ZipFile, name: str, promised: dict[str, object]) -> bytearray:
    _check_size(name, size := archive.getinfo(name).file_size)
    if size != promised["bytes"] or _digest(content := _member(archive, name, size)) != promised["sha256"]:
        raise ValueError(f"{name} does not match its checksum")
    return content


def _member(archive: zipfile.ZipFile, name: str, size: int) -> bytearray:
    # Only with these two methods does zipfile unpack no more than it is asked for.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    content = bytearray()
    with archive.open(name) as member:
        while chunk := member.read(min(_CHUNK, size - len(content))):
            content += chunk
    return content


def _digest(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()
