"""A program that finds the approximate neighbours of points among themselves.

It runs in a process of its own: faiss and torch each bring an OpenMP runtime, and on macOS and Windows a process that
loads both crashes. Arguments: the number of dimensions, and of neighbours. Input: float32 points. Output: int32
positions of each point's neighbours, padded with -1.
"""

import sys

import numpy as np

LISTS_PER_ROOT = 2.0
"""Points are clustered into this many lists, times the square root of their number..."""

PROBED_LISTS = 12
"""...and each is compared with the members of this many lists, the nearest to it."""

_TRAINING_POINTS_PER_LIST = 30
_TRAINING_ROUNDS = 6
_POINTS_PER_SEARCH = 2**16


def main() -> None:
    """Search an inverted file. Its clustering has a fixed seed, so the same points give the same answer."""
    import faiss

    n_dimensions, k = map(int, sys.argv[1:])
    points = np.frombuffer(sys.stdin.buffer.read(), np.float32).reshape(-1, n_dimensions)
    centres = faiss.IndexFlatL2(n_dimensions)
    index = faiss.IndexIVFFlat(centres, n_dimensions, int(LISTS_PER_ROOT * len(points) ** 0.5))
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, _TRAINING_POINTS_PER_LIST
    index.cp.niter, index.nprobe = _TRAINING_ROUNDS, PROBED_LISTS
    index.train(points)

    distances, lists = centres.search(points, PROBED_LISTS)
    homes = np.ascontiguousarray(lists[:, 0])
    index.add_core(len(points), faiss.swig_ptr(points), None, faiss.swig_ptr(homes))
    # Points of one list probe much the same lists, which then stay in the cache.
    order = np.argsort(homes, kind="stable")
    neighbors = np.empty((len(points), k), np.int32)
    for start in range(0, len(points), _POINTS_PER_SEARCH):
        block = order[start : start + _POINTS_PER_SEARCH]
        neighbors[block] = index.search_preassigned(points[block], k, lists[block], distances[block])[1]
    sys.stdout.buffer.write(neighbors.data)


if __name__ == "__main__":
    main()
