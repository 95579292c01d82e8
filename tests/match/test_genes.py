import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scgraphtransfer._match import Genes, bundled_genome, guess_species, match_genes
from scgraphtransfer._match._symbols import Spelling

HUMAN, MOUSE = (bundled_genome(build).genes.take(bundled_genome(build).coding) for build in ("hg38", "mm10"))
FILLER = [f"filler{i}" for i in range(20)]


def genes(*names):
    return Genes(np.array(names))


def human(*names):
    return genes(*names, *HUMAN.names[100:200])


def mouse(*names):
    return genes(*names, *MOUSE.names[np.isin(np.char.upper(MOUSE.names), HUMAN.names[100:200])])


def same_gene(first, second):
    match = match_genes(human(first), human(second))
    return match.reference[0] == match.query[0] >= 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("TP53", "tp53"),
        ("TP53", "ENSG00000141510"),
        ("TP53", "ENSG00000141510.17"),
        ("CD99", "ENSG00000002586.20_PAR_Y"),
        ("SEPTIN7", "SEPT7"),
        ("CXCL8", "IL8"),
        ("H4C3", "HIST1H4C"),
        ("HLA-DRA", "HLA.DRA"),
        ("TBCE", "TBCE-1"),
        ("TBCE", "TBCE.1"),
        ("TP53", " TP53 "),
    ],
)
def test_spellings_of_one_gene(first, second):
    assert same_gene(first, second)


@pytest.mark.parametrize(
    ("first", "second"), [("AL627309.1", "AL627309.5"), ("NKX2-1", "NKX2-2"), ("KRTAP1-1", "KRTAP1-3"), ("nan", "nan")]
)
def test_different_genes(first, second):
    assert not same_gene(first, second)


def test_r_prefix_before_a_digit():
    match = match_genes(mouse("0610040J01Rik"), mouse("X0610040J01Rik"))
    assert match.reference[0] == match.query[0] >= 0


def test_duplicates_share_a_number():
    match = match_genes(genes("a", "a", "b", "b-1", *FILLER), genes("b", "a", "c", *FILLER))
    assert match.reference[:4].tolist() == [0, 0, 1, 1]
    assert match.query[:3].tolist() == [1, 0, -1]
    assert (match.n_genes, match.notes) == (22, {"genes": "22 shared, matched by name"})


def test_a_repeat_is_not_taken_for_a_former_symbol():
    names = np.array(["NEAT1", "NEAT1-1", "MIMT1", "MIMT1-1"])
    assert Spelling(Genes(names)).keys == ["NEAT1", "NEAT1", "MIMT1", "MIMT1-1"]


def test_an_id_outweighs_a_symbol():
    query = human("not-a-symbol")
    query = Genes(query.names, np.array(["ENSG00000141510", *["nan"] * 100]))
    match = match_genes(human("TP53"), query)
    np.testing.assert_array_equal(match.reference, match.query)
    assert match.n_genes == 101


@pytest.mark.parametrize("swap", [False, True])
def test_ids_meet_symbols_in_any_species_if_one_side_has_both(swap):
    ids = np.array([f"ENSDARG{i:011}" for i in range(20)])
    sides = [Genes(np.array(FILLER), ids), Genes(np.char.add(ids, ".3"))]
    match = match_genes(*(sides[::-1] if swap else sides))
    assert match.n_genes == 20
    np.testing.assert_array_equal(match.reference, match.query)


@pytest.mark.parametrize("spell", [np.asarray, np.char.upper, np.char.lower])
def test_species_is_told_in_any_letter_case(spell):
    assert guess_species(Genes(spell(HUMAN.names[::10]))) == "human"
    assert guess_species(Genes(spell(MOUSE.names[::10]))) == "mouse"


def test_species_of_a_panel_and_of_other_names():
    assert guess_species(genes("CD4", "CD19", "SOX2")) == "human"
    assert guess_species(genes("Cd4", "Cd19", "Sox2")) == "mouse"
    assert guess_species(genes(*FILLER)) is None


def test_bundled_orthologs():
    match = match_genes(human("INS", "GCG", "TP53"), mouse("Ins1", "Ins2", "Gcg", "Trp53"))
    assert (match.reference[:3] >= 0).all()
    np.testing.assert_array_equal(match.query[:4], match.reference[[0, 0, 1, 2]])
    assert "bundled orthologs (human reference, mouse query)" in match.notes["genes"]


def test_orthologs_cover_most_genes_and_join_no_large_family():
    match = match_genes(MOUSE, HUMAN)
    assert match.n_genes > 16_000
    assert max(np.bincount(side[side >= 0]).max() for side in (match.reference, match.query)) <= 4


@pytest.mark.parametrize("columns", [["human", "fish"], ["fish", "human"]])
@pytest.mark.parametrize("spelling", [HUMAN.names, HUMAN.ids])
def test_own_orthologs(columns, spelling):
    table = pd.DataFrame({"human": [*spelling[:20], spelling[0], None], "fish": [*FILLER, "copy", "lonely"]})
    match = match_genes(Genes(HUMAN.names[:30]), genes(*FILLER, "copy", "lonely"), table[columns])
    assert match.n_genes == 20
    assert match.query.tolist() == [*match.reference[:20], match.reference[0], -1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame(columns=["a", "b", "c"]), "two columns.*'a', 'b', 'c'"),
        ({"a": "b"}, "two columns.*got dict"),
        (pd.DataFrame({"a": ["x"], "b": [None]}), "no row that names a gene in both"),
    ],
)
def test_unusable_orthologs(table, message):
    with pytest.raises(ValueError, match=message):
        match_genes(human(), human(), table)


def test_too_few_shared_genes():
    with pytest.raises(ValueError, match=r"only 19 genes.*reference has 'left'.*query has 'right'.*`gene_key`"):
        match_genes(genes("left", *FILLER[:19]), genes("right", *FILLER[:19]))


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    pools=st.tuples(*[st.sampled_from([HUMAN, MOUSE])] * 2),
    styles=st.tuples(*[st.sampled_from(["upper", "lower", "ids", "versions", "dots"])] * 2),
)
def test_numbers_depend_on_neither_spelling_nor_order(seed, pools, styles):
    rng = np.random.default_rng(seed)
    sides = [pool.take(rng.choice(len(pool), 2000, replace=False)) for pool in pools]
    orders = [rng.permutation(2000) for _ in sides]

    def respell(side, style):
        return {
            "upper": np.char.upper(side.names),
            "lower": np.char.lower(side.names),
            "ids": side.ids,
            "versions": np.char.add(side.ids, ".12"),
            "dots": np.char.replace(side.names, "-", "."),
        }[style]

    clean = match_genes(*(Genes(side.names) for side in sides))
    other = match_genes(*(Genes(respell(*args)[order]) for *args, order in zip(sides, styles, orders, strict=True)))
    np.testing.assert_array_equal(other.reference, clean.reference[orders[0]])
    np.testing.assert_array_equal(other.query, clean.query[orders[1]])
