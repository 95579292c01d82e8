#!/usr/bin/env bash
# Install DGL into the active environment.
#
# Its wheels stop at Python 3.11, but reach their compiled library through ctypes, and so also work on later ones.
# DGL 2.0 and 2.1 each need one exact, old version of torch.
set -euo pipefail

packages=$(python -c "import sysconfig; print(sysconfig.get_path('platlib'))")
python -m pip install --quiet networkx psutil requests
python -m pip install --quiet --no-deps --only-binary :all: --python-version 3.11 --target "$packages" dgl==1.1.3
