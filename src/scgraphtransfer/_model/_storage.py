"""The file of a saved model: a ZIP archive of a JSON outline and plain arrays."""

import hashlib
import json
import zlib
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from torch import Tensor

from .._files import replacing
from ._migration import migrate
from ._tree import put_together, take_apart

FORMAT_VERSION = 2
"""Raise this when a field under `Branch` is added, removed or changes its meaning, and extend `migrate`."""

_FORMAT = "scgraphtransfer model"
_HEADER = "model.json"
_ZIP_SIGNATURE = b"PK\x03\x04"

# zipfile answers a damaged flag or offset with RuntimeError or OSError.
_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, LookupError, ValueError, TypeError, AttributeError)


def write_model(model: object, path: Path) -> None:
    """Write a tree of dataclasses. Arrays are named by their content, so that equal ones are written once."""
    outline, arrays = take_apart(model)
    contents = [_as_npy(array) for array in arrays]
    names = [f"{hashlib.sha256(content).hexdigest()[:32]}.npy" for content in contents]
    header = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": version("scgraphtransfer"),
        "arrays": names,
        "model": outline,
    }
    with replacing(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(_HEADER, json.dumps(header))
        for name, content in dict(zip(names, contents, strict=True)).items():
            archive.writestr(name, content)


def read_model[T](path: Path, kind: type[T]) -> T:
    """Read a tree of dataclasses whose root is of this kind. The archive's checksums reveal any damage."""
    with path.open("rb") as file:
        try:
            header: dict[str, Any] = {}
            if file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE:
                archive = ZipFile(file)
                header = json.loads(archive.read(_HEADER)) if _HEADER in archive.namelist() else {}
            if (problem := _unreadable(header)) is None:
                named = {name: np.load(BytesIO(archive.read(name)), allow_pickle=False) for name in header["arrays"]}
                arrays = [named[name] for name in header["arrays"]]
                migrate(header["model"], arrays, header["format_version"])
                return put_together(header["model"], arrays, kind)
        except _DAMAGE as error:
            problem = f"is damaged or incomplete ({type(error).__name__}: {error}). Copy it again, or fit a new model."
            raise ValueError(f"{path} {problem}") from error
    raise ValueError(f"{path} {problem}")


def _unreadable(header: dict[str, Any]) -> str | None:
    if header.get("format") != _FORMAT:
        return "is not a model saved by scgraphtransfer."
    if header["format_version"] > FORMAT_VERSION:
        return (
            f"has format {header['format_version']}, from scgraphtransfer {header['written_by']}, but this version "
            f"reads formats up to {FORMAT_VERSION}. Upgrade scgraphtransfer."
        )
    return None


def _as_npy(array: object) -> bytes:
    array = array.numpy(force=True) if isinstance(array, Tensor) else array
    if not isinstance(array, np.ndarray):
        raise TypeError(f"A saved model can hold only numbers and text, but this one holds {array!r}.")
    content = BytesIO()
    np.save(content, array, allow_pickle=False)
    return content.getvalue()
