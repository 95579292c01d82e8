"""Where peaks lie among genes."""

import numpy as np
import pandas as pd

from .._match import UPSTREAM, Genome, Integers, Peaks, overlaps

PROMOTER_DISTANCE = UPSTREAM
"""A peak within this many bases of a transcription start, on either side, is at a promoter."""

REGIONS = ("promoter", "genic", "distal")


def nearest_genes(peaks: Peaks, genome: Genome, genes: Integers) -> pd.DataFrame:
    """Give each peak's `gene`, `distance` and `region`, among some genes of a genome."""
    import bioframe

    starts = pd.DataFrame({"chrom": genome.chrom, "start": genome.tss, "end": genome.tss + 1}).iloc[genes]
    # A start within a peak and one just beside it are both at distance 0 for bioframe, so take two and choose here.
    pairs = bioframe.closest(pd.DataFrame(vars(peaks)), starts, k=2, return_index=True, return_input=False).dropna()
    peak, gene = (pairs[column].to_numpy(np.int64) for column in ("index", "index_"))
    tss = genome.tss[gene]
    distance = (tss.clip(peaks.start[peak], peaks.end[peak] - 1) - tss) * genome.strand[gene]
    table = pd.DataFrame({"gene": genome.genes.names[gene], "distance": pd.array(distance, "Int64")}, index=peak)
    table = table.iloc[np.argsort(np.abs(distance), kind="stable")]
    table = table[~table.index.duplicated()].reindex(range(len(peaks)))

    at_promoter = (table["distance"].abs() <= PROMOTER_DISTANCE).to_numpy(bool, na_value=False)
    in_gene = np.isin(table.index, overlaps(peaks, genome.flanked(0).take(genes))[0])
    return table.assign(region=pd.Categorical.from_codes(np.select([at_promoter, in_gene], [0, 1], 2), REGIONS))
