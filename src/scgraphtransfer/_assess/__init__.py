"""The stage that assesses: confidence, novelty and reliability."""

from ._calibration import ACCESSIBILITY, EXPRESSION, Calibration, with_lead
from ._doubt import doubt
from ._links import ReconstructedLinks
from ._peak_weights import peak_weights
from ._prediction import Floats, Prediction
from ._signs import Signs, read_signs
from ._verdict import Verdict
from ._yardstick import Yardstick

__all__ = [
    "ACCESSIBILITY",
    "EXPRESSION",
    "Calibration",
    "Floats",
    "Prediction",
    "ReconstructedLinks",
    "Signs",
    "Verdict",
    "Yardstick",
    "doubt",
    "peak_weights",
    "read_signs",
    "with_lead",
]
