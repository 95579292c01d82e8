"""How peaks are named, and where the genes come from."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import scgraphtransfer as sgt
from benchmarks.tasks import load_task
from scgraphtransfer._match import bundled_genome

from .checks import Pair, accuracy, assert_close, assert_refused, assert_same, note, transfer


def coordinates(adata):
    table = adata.var_names.str.extract(r"chr(?P<chrom>\w+):(?P<start>\d+)-(?P<end>\d+)")
    return table.astype({"start": int, "end": int})


def build_of(pair):
    return pair.clean.uns["sgt"]["params"]["genome"]


def gene_table(build):
    genome = bundled_genome(build)
    columns = {"gene": genome.genes.names, "gene_id": genome.genes.ids, "chrom": genome.chrom, "start": genome.start}
    return pd.DataFrame(columns | {"end": genome.end, "strand": np.where(genome.strand > 0, "+", "-")})


@pytest.mark.parametrize("style", ["chr{}-{}-{}", "chr{}_{}_{}", "{}:{}-{}", "{}_{}_{}"])
def test_names(atac, style):
    query, reference = atac.copies()
    query.var_names = [style.format(*peak) for peak in coordinates(query).to_numpy()]
    assert_same(transfer(query, reference), atac.clean)


def test_coordinates_in_columns(atac):
    query, reference = atac.copies()
    query.var = coordinates(query).rename(columns={"chrom": "seqnames"}).rename(index="peak{}".format)
    assert_same(transfer(query, reference), atac.clean)


def test_order_of_peaks(atac):
    order = np.random.default_rng(0).permutation(atac.query.n_vars)
    result = transfer(*atac.changed("query", lambda adata: adata[:, order].copy()))
    assert_close(result, atac.clean)  # Sums in another order round differently, which can swap two close neighbours.
    weights = result.varm["sgt_peak_weights"], atac.clean.varm["sgt_peak_weights"][order]
    assert np.corrcoef(*map(np.ravel, weights))[0, 1] > 0.99


def test_contigs_with_underscores(atac):
    query, reference = atac.copies()
    query.var_names = ["chrUn_GL000195v1_100_600", "chr1_KI270706v1_random:100-600", *query.var_names[2:]]
    assert_close(transfer(query, reference), atac.clean)
    assert note(query, "query_features") == note(atac.clean, "query_features")


def tiled(adata, width):
    """Move each peak's counts to the tile that holds its middle, among all tiles up to each chromosome's last peak."""
    peaks = coordinates(adata)
    tile = (peaks["start"] + peaks["end"]) // 2 // width
    sizes = tile.groupby(peaks["chrom"]).max() + 1
    columns = (tile + peaks["chrom"].map(sizes.cumsum() - sizes)).to_numpy()
    move = sparse.csr_matrix((np.ones(len(peaks)), (np.arange(len(peaks)), columns)), shape=(len(peaks), sizes.sum()))
    names = [f"chr{chrom}:{i * width}-{(i + 1) * width}" for chrom, size in sizes.items() for i in range(size)]
    return ad.AnnData(adata.X @ move, adata.obs, pd.DataFrame(index=names))


@pytest.mark.slow
def test_genome_wide_tiles(blood):
    query, reference = blood.changed("query", lambda adata: tiled(adata, 5000))
    assert query.n_vars > 500_000
    assert_close(transfer(query, reference, genome=build_of(blood)), blood.clean)


@pytest.mark.parametrize("marked", [True, False])
def test_genes_and_peaks_in_one_matrix(simulated, marked):
    peaks, genes = simulated.copies()
    if marked:
        genes.var["feature_types"], peaks.var["feature_types"] = "Gene Expression", "Peaks"
    both = ad.concat([genes, peaks], axis=1, merge="first")
    result = transfer(both, both.copy())
    assert_same(result, simulated.clean)
    expected = np.pad(simulated.clean.varm["sgt_peak_weights"], [(genes.n_vars, 0), (0, 0)])
    np.testing.assert_allclose(result.varm["sgt_peak_weights"], expected, atol=1e-5)


def test_build_by_either_name(atac):
    name = {"hg38": "GRCh38", "hg19": "GRCh37"}[build_of(atac)]
    for genome in (name, build_of(atac)):
        assert_same(transfer(*atac.copies(), genome=genome), atac.clean)


@pytest.mark.parametrize("source", ["name", "table", "metadata"])
def test_wrong_build(atac, source):
    right = build_of(atac)
    wrong = {"hg38": "hg19", "hg19": "hg38"}[right]
    query, reference = atac.copies()
    if source == "metadata":
        query.uns["genome"] = wrong
    genome = {"name": wrong, "table": gene_table(wrong), "metadata": None}[source]
    assert_refused(f"the peaks are of {right}.*Pass `genome='{right}'`", query, reference, genome=genome)


ATTRIBUTES = {
    "ensembl.gtf.gz": 'gene_id "{id}"; gene_version "3"; gene_name "{name}"; gene_biotype "protein_coding";',
    "gencode.gtf": 'gene_id "{id}.3"; gene_type "protein_coding"; gene_name "{name}"; level 2;',
    "cellranger.gtf.gz": 'gene_id "{id}"; gene_version "3"; gene_type "protein_coding"; gene_name "{name}";',
    "ensembl.gff3": "ID=gene:{id};Name={name};biotype=protein_coding;gene_id={id};version=3",
    "gencode.gff3.gz": "ID={id}.3;gene_id={id}.3;gene_type=protein_coding;gene_name={name};level=2",
}


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_annotation_files(simulated, tmp_path, name):
    genes = gene_table("hg38").loc[lambda table: table["gene"].isin(simulated.reference.var_names)]
    chrom = genes["chrom"] if "ensembl" in name else "chr" + genes["chrom"]
    attributes = [ATTRIBUTES[name].format(id=gene.gene_id, name=gene.gene) for gene in genes.itertuples()]
    fields = [chrom, "source", "gene", genes["start"] + 1, genes["end"], ".", genes["strand"], ".", attributes]
    pd.DataFrame(dict(enumerate(fields))).to_csv(tmp_path / name, sep="\t", header=False, index=False, quotechar="'")
    result = transfer(*simulated.copies(), genome=tmp_path / name)
    assert_same(result, simulated.clean)
    assert result.uns["sgt"]["params"]["genome"] == name


def test_own_table_for_another_species(simulated):
    query, reference = simulated.copies()
    genes = gene_table("hg38").loc[lambda table: table["gene"].isin(reference.var_names)].drop(columns="gene_id")
    genes = genes.assign(gene="LOC" + genes["gene"], chrom="scaffold_" + genes["chrom"])
    reference.var_names = "LOC" + reference.var_names
    query.var_names = query.var_names.str.replace("chr", "scaffold_")
    assert_refused("Cannot tell the genome build.*Pass `genome`", query, reference)
    assert_same(transfer(query, reference, genome=genes), simulated.clean)


@pytest.mark.slow
def test_peaks_that_avoid_promoters(shared):
    task = load_task(shared / "benchmark", "forebrain_atac")
    query, reference = task.query, task.reference[::3].copy()
    query.obs["cell_type"] = task.truth
    assert_refused("Cannot tell the genome build.*Pass `genome`", query, reference)
    assert accuracy(transfer(query, reference, genome="GRCm38")) > 0.7


def test_activity_from_fragments(simulated, tmp_path):
    """Two samples, whose cells were given a prefix, and a fragment for each count."""
    query, reference = (adata[:150].copy() for adata in simulated.copies())
    barcodes = np.array(["".join(bases) + "-1" for bases in np.random.default_rng(0).choice([*"ACGT"], (75, 16))] * 2)
    query.obs["sample"] = np.repeat(["a", "b"], 75)
    query.obs_names = [f"{sample}_{barcode}" for sample, barcode in zip(query.obs["sample"], barcodes, strict=True)]
    counts = query.X.tocoo()
    cell, peak = (index.repeat(counts.data.astype(int)) for index in (counts.row, counts.col))
    lines = coordinates(query).iloc[peak].assign(barcode=barcodes[cell], reads=2)
    files = {sample: tmp_path / f"{sample}.tsv" for sample in "ab"}
    for sample, path in files.items():
        of_sample = lines[query.obs["sample"].to_numpy()[cell] == sample]
        path.write_text(f"# id={sample}\n" + of_sample.to_csv(sep="\t", header=False, index=False, lineterminator="\n"))

    from_fragments = sgt.pp.gene_activity(query, fragments=files, batch_key="sample")
    from_peaks = transfer(query, reference, activity=sgt.pp.gene_activity(query), copy=True)
    assert_same(transfer(query, reference, activity=from_fragments[::-1]), from_peaks)
    assert accuracy(query) > 0.7


def test_reference_of_peaks_in_another_spelling(simulated):
    pair = Pair(simulated.query[::2].copy(), simulated.query[1::2].copy())
    query, reference = pair.copies()
    reference.var_names = reference.var_names.str.replace(":", "-").str.removeprefix("chr")
    assert_same(transfer(query, reference[:, ::-1].copy()), pair.clean)
