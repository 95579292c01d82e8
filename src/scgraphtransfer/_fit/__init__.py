"""The recipes, each a short composition of the stages."""

from ._check import Opinions, judge_reference
from ._plan import Options, Plan, make_plan
from ._problem import Fitted
from ._published import run_published
from ._tuned import fit_tuned

__all__ = ["Fitted", "Opinions", "Options", "Plan", "fit_tuned", "judge_reference", "make_plan", "run_published"]
