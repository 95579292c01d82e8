"""The stage that trains: layers, losses, and scGCN and HyGAnno as two compositions of them."""

from ._classifier import Classifier, Trained
from ._hyganno import train_hyganno
from ._layers import LAYERS, Layer
from ._scgcn import train_scgcn

TRAINERS = {"scgcn": train_scgcn, "hyganno": train_hyganno}

__all__ = ["LAYERS", "TRAINERS", "Classifier", "Layer", "Trained"]
