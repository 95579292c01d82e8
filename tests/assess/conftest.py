from dataclasses import fields

import numpy as np
import pytest

from scgraphtransfer._assess import Prediction


@pytest.fixture
def prediction_of():
    """Make a prediction from its probabilities. Other fields are ones, or as given."""

    def prediction_of(probabilities, **given):
        ones = np.ones(np.shape(probabilities))
        values = {field.name: ones for field in fields(Prediction)}
        values |= {"probabilities": probabilities, "novelty": 0 * ones[:, 0], "depth": 500 * ones[:, 0]}
        values |= {"marker_lead": 0 * ones[:, 0]} | given
        return Prediction(**{name: np.asarray(value, np.float32) for name, value in values.items()})

    return prediction_of
