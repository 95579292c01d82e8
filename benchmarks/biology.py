"""Check marker peaks on real data, and motifs and copy numbers on data in which they were planted."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata as ad
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import scgraphtransfer as sgt
from scgraphtransfer._read import read_motifs

from . import planting
from .tasks import Task, load_task

N_MARKERS, MIN_OPEN_RATIO = 50, 1.5
PLANTED_SHARE = 0.3
FALSE_DISCOVERY_RATE = 0.05
CALLED_GAIN = np.log2(planting.GAIN) / 2
"""A window counts as changed in a group if its mean log2 ratio is beyond half that of a gained copy."""

MOTIF_FILE = Path("samples", "JASPAR2024_CORE_vertebrates_latest.jaspar")


def marker_precision(query: ad.AnnData, truth: pd.Series) -> pd.Series:
    """Give, for each true type, the share of its top markers that are clearly more often open in its cells."""
    markers = sgt.tl.marker_peaks(query, n_peaks=N_MARKERS)
    shares = {}
    for label in sorted(truth.unique()):
        is_open = query[:, markers.loc[markers["label"] == label, "peak"].tolist()].X.toarray() > 0
        inside, outside = (is_open[cells].mean(0) for cells in (truth == label, truth != label))
        shares[label] = ((inside > 0) & (inside >= MIN_OPEN_RATIO * outside)).sum() / N_MARKERS
    return pd.Series(shares)


def motif_trial(query: ad.AnnData, motifs: Path, *, plant: bool, seed: int) -> pd.DataFrame:
    """Test all motifs on random DNA, with a random one planted for each label or none. Adds `planted` and `rank`."""
    rng = np.random.default_rng(seed)
    query = planting.on_one_chromosome(query)
    markers, library = sgt.tl.marker_peaks(query), read_motifs(motifs)
    labels = markers["label"].unique() if plant else []
    chosen = dict(zip(labels, rng.choice(library, len(labels), replace=False), strict=True))
    with TemporaryDirectory() as folder:
        fasta = Path(folder, "genome.fa")
        counts = {label: motif.counts for label, motif in chosen.items()}
        planting.write_genome(fasta, query.var_names, markers, counts, share=PLANTED_SHARE, rng=rng)
        table = sgt.tl.motif_enrichment(query, markers, fasta=fasta, motifs=motifs, progress=False, rng=seed)
    planted = table["motif"] == table["label"].astype(object).map({label: motif.id for label, motif in chosen.items()})
    return table.assign(planted=planted, rank=table.groupby("label", observed=True).cumcount() + 1)


def clone_trial(task: Task, *, plant: bool, seed: int) -> dict[str, float]:
    """Make half of the commonest type a clone, label the cells, and score them against all the other types."""
    rng = np.random.default_rng(seed)
    origin = task.truth.mode()[0]
    related = (task.truth == origin).to_numpy()
    clone = related & (rng.random(len(related)) < 0.5)
    query = planting.with_gains(task.query, clone & plant, rng)
    sgt.tl.transfer_labels(query, task.reference, genome=task.genome, progress=False, rng=seed)
    sgt.tl.cnv_scores(query, normal=[label for label in query.uns["sgt"]["classes"] if label != origin])

    windows, profile = query.uns["sgt_cnv"]["windows"], query.obsm["sgt_cnv"][clone].mean(0)
    inside, touching = (planting.in_gained_arm(windows["chrom"], windows[edge]) for edge in ("start", "end"))
    return {
        "counts a cell": np.median(np.asarray(query.X.sum(1))),
        "log2 ratio on the arms": profile[inside].mean(),
        "arms' windows called": (profile[inside] > CALLED_GAIN).mean(),
        "other windows called": (np.abs(profile[~touching]) > CALLED_GAIN).mean(),
        "AUROC of windows": roc_auc_score(inside[inside | ~touching], profile[inside | ~touching]),
        "AUROC of cells": roc_auc_score(clone[related], query.obs["sgt_cnv_score"][related].fillna(0)),
    }


def simulated_task(n_cells: int, n_peaks: int) -> Task:
    """Simulate a transfer from RNA to ATAC, with about 5,000 counts a cell once gains are planted."""
    mdata = sgt.datasets.simulate_multiome(n_cells, n_peaks=n_peaks, n_types=6, atac_depth=7500)
    rna, atac = mdata["rna"], mdata["atac"]
    return Task(f"{n_peaks:,} peaks", "atac", rna, atac, atac.obs["cell_type"], "hg38")


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.biology", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("SGT_DATA"), help="default: $SGT_DATA")
    parser.add_argument("--planted-runs", type=int, default=5, help="genomes with planted motifs; default: 5")
    parser.add_argument("--null-runs", type=int, default=20, help="genomes with none; default: 20")
    args = parser.parse_args(argv)
    if args.folder is None or not (args.folder / MOTIF_FILE).is_file():
        parser.error(f"name a folder that holds benchmark/ and {MOTIF_FILE}, or set SGT_DATA to it")
    if min(args.planted_runs, args.null_runs) < 1:
        parser.error("each kind of run is needed at least once")

    blood = load_task(args.folder / "benchmark", "blood_atac")
    query = blood.query.copy()
    sgt.tl.transfer_labels(query, blood.reference, genome=blood.genome, progress=False)
    print(f"Top {N_MARKERS} marker peaks of blood_atac: the share {MIN_OPEN_RATIO} times as often open in the type")
    print(marker_precision(query, blood.truth).to_string(float_format="{:.2f}".format), end="\n\n")
    _print_motifs(query, args.folder / MOTIF_FILE, args.planted_runs, args.null_runs)

    trials = {
        (task.name, "planted" if plant else "nothing"): clone_trial(task, plant=plant, seed=0)
        for task in (simulated_task(2000, 100_000), simulated_task(2000, 20_000), blood)
        for plant in (True, False)
    }
    print("Simulated gains of 1q, 3q and 8q in half the cells of one type, which AUROC of cells tells from the rest")
    print(pd.DataFrame(trials).to_string(float_format="{:.3f}".format))
    print(
        f"A window is called if the clone's mean log2 ratio to the other types is beyond {CALLED_GAIN:.2f}. "
        "Cells are simulated too, but for those of blood_atac."
    )


def _print_motifs(query: ad.AnnData, motifs: Path, n_planted: int, n_null: int) -> None:
    planted = pd.concat([motif_trial(query, motifs, plant=True, seed=seed) for seed in range(n_planted)])
    planted = planted[planted["planted"]]
    null = [motif_trial(query, motifs, plant=False, seed=seed) for seed in range(n_planted, n_planted + n_null)]
    print(f"JASPAR motifs in simulated DNA for those types' markers, at q < {FALSE_DISCOVERY_RATE}")
    print(
        f"Planted in {PLANTED_SHARE:.0%} of a type's markers: {(planted['q_value'] < FALSE_DISCOVERY_RATE).sum()} of "
        f"{len(planted)} found, {(planted['rank'] == 1).sum()} ranked first, {(planted['rank'] <= 10).sum()} in the "
        "first ten."
    )
    print(
        f"Nothing planted: a discovery in {sum((run['q_value'] < FALSE_DISCOVERY_RATE).any() for run in null)} of "
        f"{n_null} runs of {len(null[0]):,} tests; {(pd.concat(null)['p_value'] < 0.05).mean():.3f} of p-values are "
        "below 0.05.\n"
    )


if __name__ == "__main__":
    main()
