"""Turn the `genome` option into a gene table that fits the peaks."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from .._logging import logger
from ._annotation import genome_from_table, read_annotation
from ._builds import (
    BUILDS,
    MAX_PEAKS_OUTSIDE,
    bundled_genome,
    clearly_more,
    detect_build,
    find_build,
    peaks_on_promoters,
    peaks_outside,
)
from ._features import Genome, Peaks, examples
from ._symbols import Spelling

type GenomeLike = str | PathLike[str] | pd.DataFrame | Genome

_CHOICES = (
    f"one of {', '.join(f'{build!r} ({alias})' for build, alias in BUILDS.items())}, a GTF or GFF3 file, "
    "or a DataFrame of genes"
)


def resolve_genome(genome: GenomeLike | None, peaks: Peaks | None, hint: str | None = None) -> Genome:
    """Take the genes from `genome`, else from the build that `hint` names, else from the build that the peaks fit.

    A wrong build would ruin a transfer silently, so genes that clearly do not fit the peaks are refused.
    """
    detected = None if peaks is None else detect_build(peaks)
    if genome is not None:
        resolved, origin = _load(genome), "`genome`"
    elif hint and (build := find_build(hint)):
        resolved, origin = bundled_genome(build), "the data's metadata"
    elif detected:
        resolved, origin = bundled_genome(detected[0]), f"the peaks ({detected[1]})"
    else:
        reason = "there are no peaks to tell it from" if peaks is None else "the peaks fit no bundled build clearly"
        named = f"names {hint!r}, which is not bundled" if hint else "names none"
        raise ValueError(f"Cannot tell the genome build: the data {named}, and {reason}. Pass `genome`: {_CHOICES}.")
    if peaks is not None:
        _check_fit(resolved, origin, peaks, detected)
    logger.info("genome: %s, from %s", resolved.name, origin)
    return resolved


def _load(genome: GenomeLike) -> Genome:
    if isinstance(genome, Genome):
        return genome
    if isinstance(genome, pd.DataFrame):
        return genome_from_table(genome, "the given table")
    if isinstance(genome, str | PathLike):
        path = Path(genome).expanduser()
        if path.is_file():
            return genome_from_table(read_annotation(path), path.name)
        # A mistyped path such as `hg38.gtf` must not pass for a build, but the patch release `GRCh38.p13` does.
        name = str(genome).lower().partition(".p")[0]
        if name.isalnum() and find_build(name):
            return bundled_genome(name)
    raise ValueError(f"`genome={genome!r}` is neither a bundled build nor a file. Pass {_CHOICES}.")


def _check_fit(genome: Genome, origin: str, peaks: Peaks, detected: tuple[str, str] | None) -> None:
    claim = f"The genome is {genome.name} according to {origin}, but"
    if not np.isin(np.unique(genome.chrom), peaks.chrom).any():
        raise ValueError(
            f"{claim} its chromosomes ({examples(genome.chrom)}) are not those of the peaks "
            f"({examples(peaks.chrom)}). Pass a `genome` that names them alike; a 'chr' prefix does not matter."
        )
    bundled = genome.name in BUILDS
    if detected and detected[0] != genome.name and (bundled or _fits_worse(genome, detected[0], peaks)):
        build, evidence = detected
        raise ValueError(f"{claim} the peaks are of {build}: {evidence}. Pass `genome={build!r}`.")
    if bundled and not detected and (outside := peaks_outside(peaks))[genome.name] > MAX_PEAKS_OUTSIDE:
        possible = [build for build in BUILDS if outside[build] <= MAX_PEAKS_OUTSIDE]
        raise ValueError(
            f"{claim} {outside[genome.name]:,} peaks lie beyond the ends of its chromosomes. Bundled builds that "
            f"could hold them: {examples(possible)}. Pass the right `genome`: a build, a GTF or GFF3 file, or a table."
        )


def _fits_worse(own: Genome, build: str, peaks: Peaks) -> bool:
    """Compare a user's table with a bundled build on the genes that both hold, as it may list far fewer or more."""
    bundled = bundled_genome(build)
    spelling = Spelling(bundled.genes)
    _, in_bundled, in_own = np.intersect1d(spelling.keys, spelling.look_up(Spelling(own.genes)), return_indices=True)
    return clearly_more(peaks_on_promoters(peaks, bundled, in_bundled), peaks_on_promoters(peaks, own, in_own))
