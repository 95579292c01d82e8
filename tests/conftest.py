import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that is not part of the repository."""
    folder = os.environ.get("SGT_DATA")
    if not folder:
        pytest.skip("needs real data: set SGT_DATA to a folder that holds benchmark/ and samples/")
    return Path(folder)
