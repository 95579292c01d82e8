"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, of the same name in a hidden folder, which becomes `path` if the block ends well.

    A path that cannot be written is refused on entry.
    """
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"Cannot write {path}: it is a folder or a device, not a file.")
    # In a folder of its own the draft gets the usual permissions, which a temporary file would not.
    with TemporaryDirectory(prefix=".sgt-", dir=target.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
