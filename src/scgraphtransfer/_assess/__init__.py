"""The stage that assesses: confidence, novelty and reliability."""

from ._links import ReconstructedLinks
from ._peak_weights import peak_weights
from ._prediction import Prediction
from ._verdict import Verdict

__all__ = ["Prediction", "ReconstructedLinks", "Verdict", "peak_weights"]
