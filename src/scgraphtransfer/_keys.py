"""Every key that the package writes to an AnnData."""

from dataclasses import dataclass
from typing import Any

RELIABILITY_LEVELS = ("confident", "ambiguous", "unknown")

RELIABILITY_COLORS = dict(zip(RELIABILITY_LEVELS, ("#9ecae1", "#e69f00", "#7b1e5c"), strict=True))
"""Darker with more doubt, so that they stay apart in grey and for colour-blind readers."""


@dataclass(frozen=True)
class Keys:
    """The field names of one result, from its `key_added`."""

    uns: str = "sgt"

    @property
    def label(self) -> str:
        """In `obs`: the best known type."""
        return f"{self.uns}_label"

    @property
    def confidence(self) -> str:
        """In `obs`: the probability that the label is right."""
        return f"{self.uns}_confidence"

    @property
    def novelty(self) -> str:
        """In `obs`: how little the cell resembles any reference type."""
        return f"{self.uns}_novelty"

    @property
    def reliability(self) -> str:
        """In `obs`: one of `RELIABILITY_LEVELS`."""
        return f"{self.uns}_reliability"

    @property
    def confident_label(self) -> str:
        """In `obs`: the label where it is confident."""
        return f"{self.uns}_confident_label"

    @property
    def modalities_agree(self) -> str:
        """In `obs` of a multiome: whether RNA and ATAC alone would give the same label."""
        return f"{self.uns}_modalities_agree"

    @property
    def probabilities(self) -> str:
        """In `obsm`: cells by classes."""
        return f"{self.uns}_probabilities"

    @property
    def embedding(self) -> str:
        """In `obsm` of both sides: the joint embedding."""
        return f"X_{self.uns}"

    @property
    def density(self) -> str:
        """In `obsm`: the share of each reference type that a cell is linked to."""
        return f"{self.uns}_density"

    @property
    def weight(self) -> str:
        """In `obsm`: the mean weight of those links."""
        return f"{self.uns}_weight"

    @property
    def anchors(self) -> str:
        """In `obsm`: the number of anchors to each reference type."""
        return f"{self.uns}_anchors"

    @property
    def markers(self) -> str:
        """In `obsm`: cells by the types' marker genes, and a last column that is 0 for the cells not read."""
        return f"{self.uns}_markers"

    @property
    def connectivities(self) -> str:
        """In `obsp`: the query's cell graph."""
        return f"{self.uns}_connectivities"

    @property
    def peak_weights(self) -> str:
        """In `varm`: peaks by classes."""
        return f"{self.uns}_peak_weights"

    @property
    def cluster(self) -> str:
        """In `obs`: the Leiden clusters that `label_clusters` found."""
        return f"{self.uns}_cluster"

    @property
    def cnv(self) -> str:
        """In `obsm`: cells by windows of log2 ratios to the normal cells. In `uns`: the windows and the settings."""
        return f"{self.uns}_cnv"

    @property
    def cnv_score(self) -> str:
        """In `obs`: how far a cell's copy numbers are from those of the normal cells."""
        return f"{self.uns}_cnv_score"

    @property
    def reference_run(self) -> str:
        """In the reference's `uns`: the id of the run that its embedding comes from."""
        return f"{self.uns}_reference_run_id"

    @property
    def reference_embedding(self) -> str:
        """In `obsm` of a reference that was itself labelled under this key: its embedding as the reference."""
        return f"X_{self.uns}_reference"

    def embedding_of(self, reference: Any) -> str:  # noqa: ANN401
        """Name the place in a reference's `obsm` for the embedding that it shares with a query."""
        return self.reference_embedding if self.uns in reference.uns else self.embedding

    @property
    def of_a_query(self) -> dict[str, list[str]]:
        """Every field that a transfer and the functions on its result write, by slot."""
        columns = [self.label, self.confidence, self.novelty, self.reliability, self.confident_label]
        columns += [self.modalities_agree, self.cluster, self.cnv_score]
        return {
            "obs": columns,
            "obsm": [
                self.probabilities,
                self.embedding,
                self.density,
                self.weight,
                self.anchors,
                self.markers,
                self.cnv,
            ],
            "obsp": [self.connectivities],
            "varm": [self.peak_weights],
            "uns": [self.uns, self.cnv, *map(self.colors, columns)],
        }

    @staticmethod
    def colors(column: str) -> str:
        """In `uns`: where scanpy keeps the colours of an `obs` column."""
        return f"{column}_colors"
