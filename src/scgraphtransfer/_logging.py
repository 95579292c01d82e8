"""The package's logger, and warnings that point at the caller's line."""

import inspect
import logging
import warnings
from pathlib import Path

logger = logging.getLogger("scgraphtransfer")


def warn(message: str) -> None:
    """Issue a `UserWarning` from the line that called this package."""
    package = Path(__file__).parent
    inside = [Path(frame.filename).is_relative_to(package) for frame in inspect.stack(context=0)]
    # Libraries' frames, such as torch's decorators, may lie between the package's own.
    warnings.warn(message, UserWarning, stacklevel=len(inside) - inside[::-1].index(True) + 1)
