"""Where and how one call computes: its device, graph backend, random numbers and progress bar."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from torch import Tensor

from ._graph import Graph, choose_backend
from ._linalg import SparseMatrix
from ._ranks import rank_within

PROGRESS_DELAY = 2.0
"""Seconds that a loop must run before its bar appears."""

N_SEEDS = 2**31
"""An `rng` is turned into a seed below this."""

DIRECT_SEEDS = 2**32
"""An `rng` of this plus a seed stands for that seed, so that one number can repeat what a generator drew."""


@dataclass(frozen=True, eq=False)
class Runtime:
    """The resources of one call. No global random state is read or changed."""

    device: torch.device
    backend: str
    seed: int
    progress: bool
    generator: torch.Generator
    rng: int
    """The value of the option `rng` that gives this `seed`."""

    @classmethod
    def start(cls, *, device: str = "auto", backend: str = "auto", seed: int = 0, progress: bool = False) -> Self:
        """Resolve the device and the backend."""
        chosen, generator = _choose_device(device), torch.Generator().manual_seed(seed)
        return cls(chosen, choose_backend(backend, chosen), seed, progress, generator, DIRECT_SEEDS + seed)

    @classmethod
    def from_options(cls, *, device: str, backend: str, rng: int | np.random.Generator | None, progress: bool) -> Self:
        """Resolve the options of a public function."""
        number = int(rng) if isinstance(rng, int | np.integer) else -1
        is_direct = 0 <= number - DIRECT_SEEDS < N_SEEDS
        seed = number - DIRECT_SEEDS if is_direct else int(np.random.default_rng(rng).integers(N_SEEDS))
        runtime = cls.start(device=device, backend=backend, seed=seed, progress=progress)
        return replace(runtime, rng=number) if 0 <= number < DIRECT_SEEDS else runtime

    def restarted(self) -> Self:
        """Start the random numbers again, so that work does not depend on what was done before it."""
        return replace(self, generator=torch.Generator().manual_seed(self.seed))

    def tensor(self, values: ArrayLike) -> Tensor:
        """Put an array on the device, in single precision."""
        return torch.as_tensor(np.asarray(values, dtype=np.float32), device=self.device)

    def index(self, positions: ArrayLike) -> Tensor:
        """Put positions or group numbers on the device."""
        return torch.as_tensor(np.asarray(positions, dtype=np.int64), device=self.device)

    def sparse(self, matrix: csr_array) -> SparseMatrix:
        """Put a sparse matrix on the device."""
        return SparseMatrix(matrix, self.device)

    def graph(self, edges: csr_array) -> Graph:
        """Build a graph in which row `i` of `edges` lists the nodes that node `i` listens to."""
        return Graph.build(edges, self.backend, self.device)

    def normal(self, *shape: int) -> Tensor:
        """Draw standard normal numbers. They are drawn on the CPU, so that a seed means the same on every device."""
        return torch.randn(shape, generator=self.generator).to(self.device)

    def draw(self, n_cells: int, limit: int | None) -> NDArray[np.int64]:
        """Choose at most `limit` of some cells, in their order. A larger draw holds every smaller one."""
        return self.thin(np.zeros(n_cells, dtype=int), limit)

    def thin(self, groups: NDArray[np.integer[Any]], limit: int | None) -> NDArray[np.int64]:
        """Choose at most `limit` cells, leaving out those of the largest groups first, but at least one of each."""
        if limit is None or len(groups) <= limit:
            return np.arange(len(groups))
        turns = self.turns(groups)
        return np.sort(np.argsort(turns, kind="stable")[: max(limit, int((turns == 0).sum()))])

    def turns(self, groups: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
        """Count off the cells of each group from 0, in an order set only by the seed and the number of cells."""
        shuffled = np.random.default_rng(self.seed).permutation(len(groups))
        turns = np.empty(len(groups), dtype=np.int64)
        turns[shuffled] = rank_within(groups[shuffled])
        return turns

    def track[T](self, steps: Sequence[T], description: str) -> Iterable[T]:
        """Show a bar for a loop, if it turns out to be long."""
        from tqdm import tqdm

        return tqdm(steps, desc=description, delay=PROGRESS_DELAY, leave=False) if self.progress else steps


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"`device` must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {name!r}.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"`device={name!r}` is not available: torch sees {torch.cuda.device_count()} CUDA devices.")
    return device
