"""The rules that link confidence, novelty and reliability, for the transfer and for the functions on its result."""

import numpy as np
from numpy.typing import NDArray

MIN_CONFIDENCE = 0.85
"""A label is confident if it is at least this likely to be right."""

MAX_NOVELTY = 0.5
"""A cell is unknown if it is more novel than this."""


def known_ceiling(novelty: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give the highest confidence for each novelty: a half at the threshold of unknown, and `MIN_CONFIDENCE` at 0.3.

    Below the threshold the odds are squared, or the slight novelty of most known cells would weigh on them all.
    """
    return np.maximum((1 - novelty) ** 2 / ((1 - novelty) ** 2 + novelty**2), 1 - novelty)
