"""Text files, plain or gzipped."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO

from ._fragments import is_gzipped


@contextmanager
def reading(path: str | PathLike[str], kind: str, advice: str) -> Iterator[TextIO]:
    """Open a file, and name it with `advice` in any error that its content causes."""
    path = Path(path).expanduser()
    try:
        with (gzip.open if is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise ValueError(
            f"Cannot read {path} as {kind}: {error}. {advice} It must be UTF-8 text, and end in .gz if gzipped."
        ) from error
