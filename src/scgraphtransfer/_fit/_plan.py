"""Read a call's objects and options, and decide which transfers to run."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .._match import (
    Genes,
    Genome,
    GenomeLike,
    Links,
    Peaks,
    link_genes,
    link_peaks,
    link_peaks_to_genes,
    resolve_genome,
)
from .._read import Container, Kind, Labels, Query, Side, possible_kinds, read_labels, read_queries, read_side
from .._recipe import Method, Recipe, given_settings
from .._train import LAYERS
from ._problem import Problem

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """The options of `fit` that decide what is computed."""

    label_key: str
    method: str
    recipe: str | Recipe
    network: str
    genome: GenomeLike | None
    query_kind: Kind | None
    layer: str | None
    reference_layer: str | None
    batch_key: str | None
    reference_batch_key: str | None
    gene_key: str | None
    reference_gene_key: str | None
    orthologs: pd.DataFrame | None
    use_rep: str | None
    activity: AnnData | None

    def __post_init__(self) -> None:
        recipe = "tuned" if isinstance(self.recipe, Recipe) else self.recipe
        for name, value, choices in (
            ("method", self.method, ("auto", "scgcn", "hyganno")),
            ("recipe", recipe, ("tuned", "published")),
            ("network", self.network, tuple(LAYERS)),
        ):
            if value not in choices:
                raise ValueError(f"`{name}` must be one of {', '.join(map(repr, choices))}, not {value!r}.")
        if self.is_published and self.network != "gcn":
            raise ValueError(
                f"The published recipe uses `network='gcn'`. For {self.network!r}, use the default recipe."
            )
        if self.is_published and (self.batch_key is not None or self.reference_batch_key is not None):
            raise ValueError(
                "The published recipe removes no batches. Leave out `batch_key` and `reference_batch_key`, or use the "
                "default recipe."
            )
        if self.method not in ("auto", self.wanted_method):
            raise ValueError(f"The recipe is for {self.wanted_method!r}, but `method` is {self.method!r}.")

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> Self:
        """Pick the options from the arguments of a public function."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    @property
    def wanted_method(self) -> str:
        """The method that the recipe is for, or else the one that was asked for."""
        return (self.recipe.method if isinstance(self.recipe, Recipe) else None) or self.method

    @property
    def is_published(self) -> bool:
        """Whether the papers' alignment is asked for."""
        return self.recipe.alignment == "cca" if isinstance(self.recipe, Recipe) else self.recipe == "published"


@dataclass(frozen=True, eq=False)
class Plan:
    """The transfers of one call. The first for each modality of the query gives its embedding."""

    problems: list[Problem]
    queries: list[Query]
    labels: Labels
    params: dict[str, Any]
    notes: dict[str, str]


def make_plan(query: Container, reference: Container, options: Options) -> Plan:
    """Pair each modality of the query with those of the reference that can label it."""
    if (query.is_multiome or reference.is_multiome) and options.is_published:
        raise ValueError(
            "A multiome as the query or the reference needs `recipe='tuned'`. Otherwise pass one modality."
        )
    labels = read_labels(reference.modalities[0], options.label_key, parent=reference.parent)
    sides = [
        read_side(
            adata,
            role="reference",
            layer=options.reference_layer,
            gene_key=None if index else options.reference_gene_key,
            batch_key=options.reference_batch_key,
            parent=reference.parent,
        )
        for index, adata in enumerate(reference.modalities)
    ]
    # If the reference's genes could be activity too, they are compared with the query's as they are, whatever both are.
    as_they_are = options.is_published or "activity" in possible_kinds(reference.modalities[0], sides[0])
    queries = read_queries(
        query,
        layer=options.layer,
        gene_key=options.gene_key,
        batch_key=options.batch_key,
        use_rep=options.use_rep,
        activity=options.activity,
        kind=options.query_kind,
        likely_kind="expression" if as_they_are and isinstance(sides[0].features, Genes) else None,
    )

    codes = np.full(reference.target.n_obs, -1)
    codes[reference.rows(0)] = labels.codes
    problems, notes, genomes = [], dict(labels.notes), []
    for index, side in reversed(list(enumerate(sides))):
        for modality, cells in enumerate(queries):
            if index and not cells.has_peaks:
                continue
            has_genes = isinstance(side.features, Genes) and not cells.has_peaks
            alike = has_genes and (as_they_are or not cells.is_activity)
            is_accessibility = not alike and cells.kind != "expression"
            method: Method = "hyganno" if is_accessibility and options.wanted_method != "scgcn" else "scgcn"
            recipe = _recipe(options, method, side, cells, alike)
            links, genome = _link(side, cells, options, recipe)
            genomes += [genome.name] if genome else []
            problems.append(
                Problem(
                    side,
                    index,
                    codes[reference.rows(index)],
                    labels.classes,
                    cells if alike else cells.as_accessibility(),
                    modality,
                    links,
                    method,
                    options.network,
                    recipe,
                    alike,
                )
            )
            for key, note in (side.notes | cells.notes | links.notes).items():
                notes[key] = note if note in notes.setdefault(key, note) else f"{notes[key]}; {note}"
    if options.wanted_method == "hyganno" and all(problem.method != "hyganno" for problem in problems):
        raise ValueError(
            "HyGAnno needs a query of peaks, or in the tuned recipe gene activity against expression, but this one "
            "holds genes. Use scGCN as the method or recipe."
        )

    params = {
        "method": " and ".join(dict.fromkeys(problem.method for problem in problems)),
        "recipe": "published" if options.is_published else "tuned" if options.recipe == "tuned" else "custom",
        "genome": next(iter(genomes), None),
        "activity": options.activity is not None,
        "query_kind": queries[-1].kind,
    } | {name: value for name, value in vars(options).items() if name.endswith(("_key", "layer", "use_rep", "network"))}
    params["settings"] = {name: value for name, value in asdict(problems[0].recipe).items() if value is not None}
    return Plan(problems, queries, labels, {name: value for name, value in params.items() if value is not None}, notes)


def _recipe(options: Options, method: Method, reference: Side, query: Query, alike: bool) -> Recipe:
    has_peaks = isinstance(reference.features, Peaks)
    if options.is_published and has_peaks:
        raise ValueError("The published recipe needs a reference of genes. Use the default recipe.")
    defaults = Recipe.published(method) if options.is_published else Recipe.tuned("rna" if alike else "atac")
    if has_peaks and query.has_peaks:  # Peaks differ between types in the query as much as in the reference.
        defaults = defaults.replace(expected_slope=1.0)
    return defaults.replace(**given_settings(options.recipe)) if isinstance(options.recipe, Recipe) else defaults


def _link(reference: Side, query: Query, options: Options, recipe: Recipe) -> tuple[Links, Genome | None]:
    """Match the features of two sides, through the genome if one holds genes and the other peaks."""
    ours, theirs = reference.features, query.side.features
    if isinstance(ours, Peaks) and isinstance(theirs, Peaks):
        if query.activity is not None:
            raise ValueError("`activity` is compared with a reference of genes, but this one holds peaks.")
        return link_peaks(ours, theirs), None
    theirs = (query.activity or query.side).features
    if isinstance(ours, Genes) and isinstance(theirs, Genes):
        return link_genes(ours, theirs, options.orthologs), None
    genes, peaks, hint = (
        (ours, theirs, query.side.genome_hint) if isinstance(ours, Genes) else (theirs, ours, reference.genome_hint)
    )
    assert isinstance(genes, Genes)
    assert isinstance(peaks, Peaks)
    genome = resolve_genome(options.genome, peaks, hint)
    links = link_peaks_to_genes(genes, peaks, genome, options.orthologs, decay=recipe.activity_decay)
    return (links if genes is ours else Links(links.query, links.reference, links.notes)), genome
