"""The motifs that are over-represented in each type's marker peaks."""

from __future__ import annotations

from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._biology import Floats, GroupSums, MatchedPeaks, of_factors, require, scan
from .._logging import warn
from .._match import Genes, examples
from .._read import Labels, Motif, Side, base_content, find_query, read_labels, read_motifs, read_sequences, read_side
from ._labelled import Labelled, label_codes, merged_classes, recorded_params
from ._peak_sets import PeakSets, PeaksLike

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData


def motif_enrichment(
    query: AnnData | MuData,
    peaks: PeaksLike | None = None,
    *,
    fasta: str | PathLike[str],
    motifs: str | PathLike[str],
    reference: AnnData | MuData | None = None,
    label_key: str | None = None,
    site_p_value: float = 5e-5,
    layer: str | None = None,
    reference_layer: str | None = None,
    reference_gene_key: str | None = None,
    progress: bool = True,
    rng: int | np.random.Generator = 0,
    key: str = "sgt",
    reference_mod: str = "rna",
    query_mod: str = "atac",
) -> pd.DataFrame:
    """Test each motif in each label's marker peaks, against random peaks of like GC content and width.

    It needs the extra `motifs`: `pip install 'scgraphtransfer[motifs]'`.

    Parameters
    ----------
    query
        Cells with peaks, labelled by :func:`transfer_labels` or :func:`predict` unless `peaks` is given.
    peaks
        A table with the columns `label` and `peak`, or names from `var_names`, which get the label `"all"`. The
        default is the table of :func:`marker_peaks`.
    fasta
        The genome, in the build of the peaks. It may be gzipped, and needs no index.
    motifs
        A file of motifs in JASPAR's format.
    reference
        Labelled cells with genes, in which to look up each factor's expression. If `query` is a MuData whose
        `query_mod` was labelled on its own, the default is its `reference_mod`, if that has labels.
    label_key
        The reference's `.obs` column. The default is that of the transfer, or else `"cell_type"`.
    site_p_value
        A site matches a motif if random DNA scores as well this rarely, or if it is the motif's best sequence.
    layer, reference_layer, reference_gene_key
        As for :func:`transfer_labels`.
    progress
        Whether to show a bar for a long scan.
    rng
        The seed for the random peaks.
    key
        The `key_added` of the transfer.
    reference_mod, query_mod
        The modalities of a MuData.

    Returns
    -------
    A row for each label and motif, with the smallest p-value first within a label.

    `label`, `motif`, `factor`
        The motif's id, and the name of its transcription factor.
    `in_peaks`, `in_background`, `fold_enrichment`
        The shares of the label's peaks and of their matches that hold a site, and the ratio of the two. Each peak has
        ten matches, from the query's peaks outside the label's set.
    `p_value`, `q_value`
        Fisher's one-sided test, and its Benjamini-Hochberg correction over the whole table.
    `expression`, `expressed_in`
        With a reference: the factor's mean log-normalised expression in its cells of this label, and the share of them
        that have any. A dimer has the values of its lower partner. Both are missing if the reference lacks the gene.
        A label that you renamed or merged has the values of the types that it was made of.

    Examples
    --------
    >>> table = sgt.tl.motif_enrichment(mdata, fasta="hg38.fa.gz", motifs="JASPAR2024.jaspar")  # doctest: +SKIP
    >>> table.query("q_value < 0.05 and expressed_in > 0.1")  # doctest: +SKIP
    """
    require("motifs", "Bio")
    from scipy.stats import false_discovery_control

    if not 0 < site_p_value < 1:
        raise ValueError(f"`site_p_value` must be between 0 and 1, not {site_p_value}.")
    library = read_motifs(motifs)
    sets = PeakSets.read(query, peaks, layer=layer, key=key, query_mod=query_mod)
    label_key = label_key or recorded_params(query, key, query_mod).get("label_key", "cell_type")
    if reference is None and key not in query.uns and _holds_reference(query, reference_mod, label_key):
        reference = query
    expression = {}
    if reference is not None:
        rna, parent = _find_reference(reference, reference_mod)
        side = read_side(rna, role="reference", layer=reference_layer, gene_key=reference_gene_key, parent=parent)
        types = read_labels(rna, label_key, parent=parent)
        shares = _type_shares(query, key, query_mod, sets.labels.categories, types.classes)
        expression = _expression(side, types, library, shares)

    sequences, matched = _match(sets, fasta, np.random.default_rng(rng))
    used = np.unique(np.concatenate([np.append(each.peaks, each.matches) for each in matched.values()]))
    hits = np.zeros((len(sequences), len(library)), dtype=bool)
    hits[used] = scan([sequences[peak] for peak in used], library, site_p_value, progress=progress)

    tables = []
    for label, each in matched.items():
        found = each.test(hits)
        with np.errstate(divide="ignore", invalid="ignore"):
            fold = found.observed / found.expected
        columns = {
            "label": pd.Categorical.from_codes(np.full(len(library), label), sets.labels.categories),
            "motif": [motif.id for motif in library],
            "factor": [motif.factor for motif in library],
            "in_peaks": found.observed,
            "in_background": found.expected,
            "fold_enrichment": fold,
            "p_value": found.p_value,
            "q_value": np.nan,
        } | {name: values[label] for name, values in expression.items()}
        tables.append(pd.DataFrame(columns).sort_values("p_value", kind="stable"))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(q_value=false_discovery_control(table["p_value"]))


def _match(
    sets: PeakSets, fasta: str | PathLike[str], rng: np.random.Generator
) -> tuple[list[str], dict[int, MatchedPeaks]]:
    """Read the candidates' bases, and match each label's peaks among them."""
    peaks, _, places = sets.candidates(rng)
    sequences = read_sequences(fasta, peaks)
    strong, known = base_content(sequences)
    properties = np.column_stack([strong / known.clip(min=1), np.log1p(known)])
    usable = known[places] > 0
    if not usable.all():
        problem = f"{fasta} has no bases for {(~usable).sum():,} peaks: {examples(sets.table['peak'][~usable])}."
        if not usable.any():
            raise ValueError(problem)
        warn(f"{problem} They are left out.")
    codes, places = sets.labels.codes[usable], places[usable]
    return sequences, {
        label: MatchedPeaks.draw(np.unique(places[codes == label]), np.flatnonzero(known), properties, rng)
        for label in np.unique(codes)
    }


def _holds_reference(query: AnnData | MuData, reference_mod: str, label_key: str) -> bool:
    rna = getattr(query, "mod", {}).get(reference_mod)
    return rna is not None and (label_key in rna.obs or label_key in query.obs)


def _find_reference(reference: AnnData | MuData, reference_mod: str) -> tuple[AnnData, MuData | None]:
    if reference_mod not in getattr(reference, "mod", [reference_mod]):
        raise ValueError(f"The reference has no modality {reference_mod!r}. Pass `reference_mod`.")
    return find_query(reference, reference_mod)


def _type_shares(query: AnnData | MuData, key: str, query_mod: str, labels: pd.Index, types: pd.Index) -> Floats:
    """Say which types each label stands for: that of its name, or else those that were renamed or merged into it."""
    labels, types = labels.astype(str), types.astype(str)
    shares = np.equal.outer(labels.to_numpy(), types.to_numpy()).astype(float)
    with suppress(KeyError):  # With `peaks`, the query need not be labelled.
        result = Labelled.find(query, key, query_mod)
        names, sizes = label_codes(result.cells, result.keys)[1].astype(str), merged_classes(result.cells, result.keys)
        merged = pd.DataFrame(sizes, names, names[: sizes.shape[1]])
        shares += merged.reindex(index=labels, columns=types, fill_value=0).to_numpy() * ~shares.any(1, keepdims=True)
    return shares / np.where(shares.any(1), shares.sum(1), np.nan)[:, None]


def _expression(side: Side, types: Labels, motifs: list[Motif], shares: Floats) -> dict[str, Floats]:
    """Give the two columns of expression, as labels by motifs."""
    if not isinstance(side.features, Genes):
        raise ValueError("A factor's expression needs a `reference` of genes, but this one has peaks.")
    sums = GroupSums.of(side, types.codes, len(types.classes))
    totals = {"expression": sums.values, "expressed_in": sums.detected}
    return {name: of_factors(shares / sums.sizes @ total, side.features, motifs) for name, total in totals.items()}
