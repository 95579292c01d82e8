"""Measure time and memory."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil

SAMPLING_SECONDS = 0.01


def measure[Result](work: Callable[[], Result]) -> tuple[Result, dict[str, float]]:
    """Run `work`, and give its `seconds`, `cpu_seconds`, `peak_mb` and `added_mb`.

    `peak_mb` is the resident memory of the whole process, so it includes libraries and data; `added_mb` is its
    rise. A thread samples it, because tracing allocations would slow the work and miss those of torch.
    """
    done, before = Event(), psutil.Process().memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        peak = pool.submit(_peak_bytes, done)
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            result = work()
            usage = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
        finally:
            done.set()
    return result, usage | {"peak_mb": peak.result() / 2**20, "added_mb": (peak.result() - before) / 2**20}


def import_seconds(repeats: int = 3) -> float:
    """Time what `import scgraphtransfer` adds to importing anndata: the best of a few new interpreters."""
    program = "import anndata, time; t = time.perf_counter(); import scgraphtransfer; print(time.perf_counter() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(repeats))


def _peak_bytes(done: Event) -> int:
    process = psutil.Process()
    peak = process.memory_info().rss
    while not done.wait(SAMPLING_SECONDS):
        peak = max(peak, process.memory_info().rss)
    return peak
