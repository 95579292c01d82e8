import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scgraphtransfer._match import Peaks, match_peaks, peak_gene_distances, resolve_genome

INTERVALS = st.lists(st.tuples(st.sampled_from("12"), st.integers(0, 60), st.integers(1, 15)), min_size=1, max_size=8)


def peaks(*intervals):
    return Peaks(*map(np.array, zip(*intervals, strict=True)))


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(INTERVALS, INTERVALS, st.integers(0, 20), st.integers(0, 10))
def test_distances_against_brute_force(peak_list, gene_list, max_distance, upstream):
    found = peaks(*[(chrom, start, start + width) for chrom, start, width in peak_list])
    rows = [(f"g{i}", chrom, start, start + width, "+-"[i % 2]) for i, (chrom, start, width) in enumerate(gene_list)]
    genome = resolve_genome(pd.DataFrame(rows, columns=["gene", "chrom", "start", "end", "strand"]), None)

    expected = set()
    for i, (chrom, start, width) in enumerate(peak_list):
        for gene, gene_chrom, left, right, strand in rows:
            body = range(left - upstream, right) if strand == "+" else range(left, right + upstream)
            tss = left if strand == "+" else right - 1
            to_body = min(abs(a - b) for a in range(start, start + width) for b in body)
            if chrom == gene_chrom and to_body <= max_distance:
                expected.add((i, gene, to_body, min(abs(a - tss) for a in range(start, start + width))))

    pairs = peak_gene_distances(found, genome, max_distance=max_distance, upstream=upstream)
    actual = zip(pairs.peak, genome.genes.names[pairs.gene], pairs.to_body, pairs.to_tss, strict=True)
    assert sorted(actual) == sorted(expected)


def test_equal_peaks_map_one_to_one_even_where_they_overlap():
    known = peaks(("1", 0, 100), ("1", 50, 150), ("2", 0, 100))
    matrix = match_peaks(known, known.take(np.array([2, 0, 1])))
    assert matrix.dtype == np.float32
    np.testing.assert_array_equal(matrix.toarray(), np.eye(3)[[2, 0, 1]])


def test_other_peaks_are_divided_by_shared_bases():
    known = peaks(("1", 0, 100), ("1", 200, 300))
    new = peaks(("1", 90, 230), ("1", 100, 200), ("1", 250, 260), ("X", 0, 100))
    np.testing.assert_allclose(match_peaks(known, new).toarray(), [[0.25, 0.75], [0, 0], [0, 1], [0, 0]])


def test_unrelated_peaks_are_refused():
    with pytest.raises(ValueError, match=r"overlap only 0 of the 1 known peaks.*same genome build"):
        match_peaks(peaks(("1", 0, 100)), peaks(("1", 500, 600)))
