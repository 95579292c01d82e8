import numpy as np
import pytest
from scipy.sparse import csr_array

from scgraphtransfer._runtime import Runtime


@pytest.fixture
def runtime():
    return Runtime.start(device="cpu", backend="torch")


@pytest.fixture
def labels():
    return np.repeat(np.arange(3), [150, 120, 30])


@pytest.fixture
def counts(labels):
    """Type `t` has the features `10 t` to `10 t + 9` as its markers. The last feature is never seen."""
    rates = np.where(np.arange(200) // 10 == labels[:, None], 4.0, 0.4)
    rates[:, -1] = 0
    return csr_array(np.random.default_rng(0).poisson(rates).astype(np.float32))
