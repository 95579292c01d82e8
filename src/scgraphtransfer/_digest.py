"""Short names for data and settings."""

import hashlib
from collections.abc import Iterator
from dataclasses import astuple, is_dataclass

import numpy as np
import pandas as pd


def digest(*values: object) -> str:
    """Name arrays, plain values, and dataclasses and lists of them, whatever the width of their integers or text."""
    found = hashlib.sha256()
    for part in _parts(values):
        found.update(b"%d:" % len(part))
        found.update(part)
    return found.hexdigest()[:16]


def _parts(value: object) -> Iterator[bytes]:
    if is_dataclass(value) and not isinstance(value, type):
        value = astuple(value)
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        yield value.astype("<f4" if value.dtype.kind == "f" else "<i8", copy=False).tobytes()
    elif isinstance(value, np.ndarray | pd.Index):
        yield "\0".join(map(str, value.tolist())).encode(errors="replace")
    else:
        yield str(value).encode(errors="replace")
