"""Example data: real, and simulated at any size."""

from ._pancreas import Pancreas, pancreas
from ._simulate_multiome import simulate_multiome
from ._snare_cortex import snare_cortex

__all__ = ["Pancreas", "pancreas", "simulate_multiome", "snare_cortex"]
