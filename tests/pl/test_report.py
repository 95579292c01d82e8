import re
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb

import scgraphtransfer as sgt
from scgraphtransfer import pl
from scgraphtransfer.pl import _report
from scgraphtransfer.pl._report_figures import Picture


class Page(HTMLParser):
    """A report as a browser would parse it: its tags, and the text and table rows of each section."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.rows = [], {None: ""}, {}
        self._section, self._in_cell = None, False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "section":
            self._section = dict(attrs)["id"]
            self.text[self._section], self.rows[self._section] = "", []
        elif tag == "tr":
            self.rows[self._section].append([])
        elif tag == "td":
            self.rows[self._section][-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag != "td"

    def handle_data(self, data):
        self.text[self._section] += data
        if self._in_cell:
            self.rows[self._section][-1][-1] += data

    @property
    def figures(self):
        return [attrs["id"].removeprefix("figure-") for tag, attrs in self.tags if tag == "figure"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(_report, "report_figures", lambda *_: [])
    monkeypatch.setattr(_report, "evidence_figure", lambda *_: Picture("evidence", "", 0))


@pytest.mark.usefixtures("no_figures")
def test_the_verdict_comes_first_and_the_tables_hold_the_values(labelled, path):
    query = labelled()
    query.obs["leiden"] = np.repeat([0, 1], [54, 6])
    query.uns["sgt"]["diagnostics"]["warnings"] = np.array(["Few genes are shared. Pass `<orthologs>`."], dtype=object)
    pl.report(query[query.obs["sgt_label"] != "T"], path, cluster_key="leiden")
    page = Page(path)
    assert [*page.rows] == ["verdict", "evidence", "figures", "types", "clusters", "settings"]
    for expected in (
        "26 of 40 cells (65%) have a confident label",
        "10 ambiguous (25%)",
        "4 unknown (10%)",
        "The markers support every label (2 checked).",
        "1 of 2 clusters looks new",
        "Cluster 1: 4 cells, 100% unknown, most often labelled B",
        "Few genes are shared. Pass <orthologs>.",
    ):
        assert expected in page.text["verdict"]
    assert page.rows["types"][1:] == [
        ["B", "20", "65%", "25%", "10%", "0.49", "1.00", "200"],
        ["NK", "20", "65%", "25%", "10%", "0.51", "1.00", "300"],
    ]
    assert "no cell got: T." in page.text["types"]
    assert page.rows["clusters"][1] == ["0", "36", "B", "50%", "0.45", "0.45", "0%", "no"]
    settings = dict(page.rows["settings"])
    assert [settings[name] for name in ("genes", "run_id", "n_steps", "scgraphtransfer")] == [
        "12 shared",
        "first",
        "3",
        "1.2.3",
    ]


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("recipe", "cluster_key", "expected"),
    [
        ("tuned", "sgt_label", "No cluster looks new (3 checked)."),
        ("tuned", None, "New types were not looked for"),
        ("published", "sgt_label", "cannot tell whether a cluster is new"),
    ],
)
def test_the_verdict_claims_no_more_than_was_checked(labelled, path, recipe, cluster_key, expected):
    query = labelled()
    query.uns["sgt"]["params"]["recipe"] = recipe
    pl.report(query, path, cluster_key=cluster_key)
    assert expected in Page(path).text["verdict"]
    assert "no warning" in Page(path).text["verdict"]


@pytest.mark.usefixtures("no_figures")
def test_a_few_cells_are_not_rounded_away(labelled, path):
    query = labelled(n_cells=5000)
    query.obs.loc[query.obs["sgt_reliability"] == "ambiguous", "sgt_reliability"] = "unknown"
    pl.report(query, path)
    shares = re.findall(r"(?:confident|ambiguous|unknown) \((.+?)\)", Page(path).text["verdict"])
    assert shares == ["<1%", "0%", ">99%"]


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("slope", [1.0, 0.4])
def test_the_verdict_names_unsupported_labels_and_sets_small_ones_apart(labelled, path, slope):
    query = labelled(["T", "B", "NK", "DC"], 80)
    query.uns["sgt"]["markers"]["slope"], query.uns["sgt"]["params"]["query_kind"] = slope, "peaks"
    query.obs["sgt_label"] = query.obs["sgt_label"].cat.rename_categories(["T", "NK", "B", "DC"])
    pl.report(query[(query.obs["sgt_label"] != "NK") | (np.arange(80) < 4)], path)
    verdict = Page(path).text["verdict"]
    assert "1 of 4 labels is not supported by its markers." in verdict
    assert re.findall(r"(\w+): (\d+) cells, support", verdict) == [("B", "20")]
    assert "fewer than 10 cells each, which say little: NK (1 cell)." in verdict
    assert "more often wrong" in verdict
    assert ("gene activity" in Page(path).text["evidence"]) == (slope < 1)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("lack", "reason"), [("markers", "has no markers"), ("one fit", "different fits"), ("labels", "nothing to check")]
)
def test_labels_that_cannot_be_checked_still_get_a_report(labelled, path, lack, reason):
    query = labelled()
    if lack == "markers":
        del query.obsm["sgt_markers"], query.uns["sgt"]["markers"]
    elif lack == "one fit":
        query.obsm["sgt_markers"][0, -1] += 1
    else:
        query.obs["sgt_label"] = np.nan
    pl.report(query, path)
    page = Page(path)
    assert re.search(f"not checked against their markers.*{reason}", page.text["verdict"])
    assert "evidence" not in page.text
    assert len(page.rows["types"][1]) == 7


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"T": "T cell"}, {"T cell": "100", "B": "200"}),
        ({"T": "lymphoid", "B": "lymphoid"}, {"lymphoid": "300"}),
        ({"T": "B", "B": "T"}, {"B": "100", "T": "200"}),
    ],
)
def test_a_renamed_type_keeps_its_reference_cells_and_is_not_absent(labelled, path, names, expected):
    query = labelled()
    query.obs["sgt_label"] = query.obs["sgt_label"].astype(str).replace(names)
    pl.report(query[query.obs["sgt_label"] != "NK"], path)
    page = Page(path)
    assert {row[0]: row[-1] for row in page.rows["types"][1:]} == expected
    assert "no cell got: NK." in page.text["types"]


@pytest.mark.usefixtures("no_figures")
def test_a_cluster_without_labels_is_not_called_nan(labelled, path):
    query = labelled()
    query.obs["leiden"] = np.repeat([0, 1], [54, 6])
    query.obs["sgt_label"] = query.obs["sgt_label"].where(query.obs["leiden"] == 0)
    pl.report(query, path, cluster_key="leiden")
    page = Page(path)
    assert page.rows["clusters"][2][:3] == ["1", "6", "(no value)"]
    assert "83% unknown, without a label" in page.text["verdict"]
    assert not re.search(r"\bnan\b", "".join(page.text.values()))


def test_joined_results_get_a_report_from_what_their_records_share(labelled, path):
    first, second = labelled(), labelled()
    second.uns["sgt"] |= {"run_id": "second", "history": {}, "inputs": {}, "diagnostics": {"warnings": np.array(["a"])}}
    pl.report(ad.concat([first, second], uns_merge="same", index_unique="-"), path)
    page = Page(path)
    assert "warnings of the transfers were not kept" in page.text["verdict"]
    assert [(row[1], row[-1]) for row in page.rows["types"][1:]] == [("40", "-")] * 3


def test_user_text_stays_text_and_the_page_holds_its_figures(labelled, path):
    text = '</td><em title="x">β & $a$ {{ 1 }}'
    query = labelled([text, "B"])
    query.obs[text] = np.where(np.arange(60) < 55, "old", text)
    query.uns["sgt"]["diagnostics"]["warnings"] = np.array([text], dtype=object)
    query.uns["sgt"]["params"]["label_key"] = text
    query.uns["sgt_label_colors"] = ["#123456", "#654321"]
    pl.report(query, path, title=text, cluster_key=text, compare_key=text)
    page = Page(path)
    assert all(text in page.text[section] for section in (None, "verdict", "types", "clusters", "settings"))
    assert not {tag for tag, _ in page.tags} & {"em", "script", "link", "a"}

    sources = [attrs["src"] for _, attrs in page.tags if "src" in attrs]
    images = [plt.imread(BytesIO(b64decode(source.removeprefix("data:image/png;base64,")))) for source in sources]
    assert len(images) == len(page.figures) == 9
    assert np.isclose(images[1][..., :3], to_rgb("#123456"), atol=1e-3).all(axis=2).any()


@pytest.mark.filterwarnings("ignore:From 0.4:FutureWarning")
def test_a_real_result_gets_every_figure_and_is_not_changed(transferred, path):
    before = repr(transferred)
    pl.report(transferred, path, reference=transferred, compare_key="cell_type")
    assert (repr(transferred), plt.get_fignums(), [*path.parent.iterdir()]) == (before, [], [path])
    page = Page(path)
    assert " ".join(page.figures) == (
        "evidence reliability clusters embedding confusion confidence connectivity marker_peaks cnv training"
    )
    clusters = sgt.tl.label_clusters(transferred.copy())
    assert [row[:3] for row in page.rows["clusters"][1:]] == [
        [row.Index, str(row.n_cells), row.label] for row in clusters.itertuples()
    ]


@pytest.mark.usefixtures("no_figures")
def test_a_failed_write_leaves_the_earlier_report(labelled, path, monkeypatch):
    def fill_disk(self, *_, **__):
        self.write_bytes(b"half")
        raise OSError("No space left on device")

    path.write_bytes(b"earlier")
    monkeypatch.setattr(Path, "write_text", fill_disk)
    with pytest.raises(OSError, match="No space"):
        pl.report(labelled(), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [("cells.h5ad", ValueError, r"must end in \.html"), ("absent/report.html", FileNotFoundError, "no folder")],
)
def test_a_bad_path_is_refused(labelled, tmp_path, name, error, message):
    with pytest.raises(error, match=message):
        pl.report(labelled(), tmp_path / name)
    assert not [*tmp_path.iterdir()]
