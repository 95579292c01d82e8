"""The stage that assesses: confidence, novelty and reliability."""

from ._calibration import ACCESSIBILITY, EXPRESSION, WITHOUT_GENES, Calibration, with_top
from ._comparison import Comparison
from ._doubt import doubt
from ._groups import Groups, divide
from ._links import ReconstructedLinks
from ._peak_weights import peak_weights
from ._prediction import Floats, Prediction
from ._profiles import Profiles, cell_total
from ._signs import Signs, Survey, cell_signs, gene_signs
from ._verdict import Verdict
from ._yardstick import Yardstick

__all__ = [
    "ACCESSIBILITY",
    "EXPRESSION",
    "WITHOUT_GENES",
    "Calibration",
    "Comparison",
    "Floats",
    "Groups",
    "Prediction",
    "Profiles",
    "ReconstructedLinks",
    "Signs",
    "Survey",
    "Verdict",
    "Yardstick",
    "cell_signs",
    "cell_total",
    "divide",
    "doubt",
    "gene_signs",
    "peak_weights",
    "with_top",
]
