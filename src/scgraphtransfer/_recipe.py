"""The settings of a transfer."""

import math
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, Self, cast, get_args, get_origin

Method = Literal["scgcn", "hyganno"]

_SHARES = ("query_covariance", "rigid_query_covariance", "holdout")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Every setting that selects or sets a stage of a transfer.

    Pass one as `recipe`. A setting that it is not given takes the tuned value for the kind of query, and so one recipe
    can serve both modalities of a multiome. The defaults shown here are those for a query of genes. :meth:`tuned` and
    :meth:`published` give every setting, and so does `dataclasses.replace`: use :meth:`replace` in its place.

    The mixture's settings concern the reference and the query. Batches are aligned with each other by the defaults.

    Examples
    --------
    >>> import scgraphtransfer as sgt
    >>> recipe = sgt.Recipe(n_steps=200)
    >>> recipe.n_steps
    200
    """

    alignment: Literal["mixture", "cca"] = "mixture"
    """A mixture of the reference's types fitted to the query, or the papers' canonical correlation."""
    method: Method | None = None
    """The network that these settings are for, if they suit only one."""
    n_genes: int = 2000
    """Genes on which expression is compared."""
    n_components: int = 20
    """Dimensions in which each side is embedded."""
    max_reference_cells: int | None = 10_000
    """Reference cells that fitting sees. Common types are thinned first."""
    max_query_cells: int | None = 10_000
    """Query cells that fitting sees. They become the model's landmarks."""
    max_reference_nodes: int = 2000
    """Reference cells in the graph of the mixture alignment. Common types are thinned first."""
    clean_labels: bool = True
    """Whether reference labels that contradict their cells are corrected, and classes that are mixtures left out."""
    activity_decay: int = 20_000
    """Bases from a gene over which a peak's part in its activity falls by a factor of e. 0 counts only overlaps."""

    expected_slope: float = 1.0
    """How large differences between types are expected to be in the query, relative to the reference."""
    slope_certainty: float = 0.3
    """The weight of that expectation against what the query shows."""
    shift_variance: float = 0.2
    """How far the query as a whole may move from where it is expected, in units of the error of a type's mean."""
    shared_variance: float = 0.3
    """How far similar types may move together, in the same units."""
    type_variance: float = 0.3
    """How far one type may move alone, in the same units."""
    query_covariance: float = 0.4
    """The share of the mixture's covariance whose shape is taken from the query."""
    rigid_query_covariance: float = 0.7
    """The same in the first rounds, in which the types move only together."""
    reference_prior: float = 0.5
    """The power to which the reference's composition enters the first guess."""
    marker_weight: float = 80.0
    """The log-odds that a cell's correlation with a type's markers is worth. 0 leaves them out."""
    small_type_cost: float = 0.0
    """The log-odds against a further type in a small query of one, where smoothed noise can look like types."""
    second_start: bool = True
    """Whether the mixture is also fitted from a start that suits a large shift, and the more likely fit is kept."""

    n_neighbors: int = 15
    """Neighbours of a cell on its own side, itself included."""
    n_anchor_neighbors: int = 5
    """Neighbours on the other side among which anchors must be mutual."""

    n_hidden: int = 32
    """The width of the hidden layer."""
    self_loops: int = 1
    """How many times a cell counts among its own neighbours in a graph convolution."""
    skip_connection: bool = True
    """Whether each graph convolution also has a bias, and weights for the cell's own features."""
    n_steps: int = 50
    """Steps of full-batch Adam."""
    learning_rate: float = 0.03
    """Adam's step size."""
    restart_period: int | None = None
    """Steps after which a cosine-annealed step size starts again. None keeps it constant."""
    weight_decay: float = 1e-3
    """Adam's penalty on the squared weights."""
    holdout: float = 0.0
    """scGCN: the share of each type that is set aside, and then again for early stopping."""
    class_balance: float = 0.5
    """Reference cells are weighted by the size of their type to minus this power."""
    classification_weight: float = 1.0
    """The weight of the cross-entropy on the reference's labels."""
    soft_label_weight: float = 0.7
    """The weight of the cross-entropy on the alignment's soft labels of the query."""
    likelihood_weight: float = 0.0
    """The weight of the likelihood of each query cell's counts, with the network's output as its prior."""
    alignment_weight: float = 0.01
    """HyGAnno: the weight of the distance between an anchor's two embeddings."""
    reconstruction_weight: float = 0.01
    """HyGAnno: the weight of reconstructing the graph from the embedding."""
    kl_weight: float = 1.0
    """HyGAnno: the weight of the Kullback-Leibler term."""
    evidence_weight: float = 0.0
    """The weight with which a cell's own log-likelihoods are added to the network's output."""
    second_round_weight: float = 0.0
    """The same for those of all its peaks, under the profiles of the types that the network found in the query."""

    def __new__(cls, **settings: Any) -> Self:  # noqa: ANN401
        """Remember which settings were given."""
        recipe = super().__new__(cls)
        vars(recipe)["_given"] = tuple(settings)
        return recipe

    def __post_init__(self) -> None:
        for field in fields(self):
            if problem := _problem(field.name, field.type, value := getattr(self, field.name)):
                raise ValueError(f"The recipe's `{field.name}` must be {problem}, not {value!r}.")

    @classmethod
    def tuned(cls, query: Literal["rna", "atac"]) -> Self:
        """Return the default settings for one kind of query."""
        if query == "rna":
            return cls(**asdict(cls()))
        if query != "atac":
            raise ValueError(f"`query` must be 'rna' or 'atac', not {query!r}.")
        return cls.tuned("rna").replace(
            n_components=30,
            expected_slope=0.6,
            slope_certainty=1.5,
            shift_variance=0.3,
            shared_variance=1.0,
            query_covariance=0.5,
            rigid_query_covariance=0.0,
            reference_prior=1.0,
            marker_weight=3.0,
            small_type_cost=20.0,
            n_neighbors=30,
            n_steps=40,
            soft_label_weight=0.15,
            likelihood_weight=2.0,
            evidence_weight=1.0,
            second_round_weight=0.5,
        )

    @classmethod
    def published(cls, method: Method) -> Self:
        """Return the settings of the authors' program."""
        if method not in get_args(Method):
            raise ValueError(f"`method` must be 'scgcn' or 'hyganno', not {method!r}.")
        common = cls.tuned("rna").replace(
            alignment="cca",
            method=method,
            n_components=30,
            max_reference_cells=None,
            max_query_cells=None,
            clean_labels=False,
            activity_decay=0,
            skip_connection=False,
            weight_decay=0.0,
            class_balance=0.0,
            soft_label_weight=0.0,
            alignment_weight=1.0,
            reconstruction_weight=1.0,
            evidence_weight=0.0,
        )
        if method == "scgcn":
            return common.replace(
                n_neighbors=5, n_hidden=32, self_loops=2, n_steps=200, learning_rate=0.01, holdout=0.1
            )
        return common.replace(n_neighbors=25, n_hidden=128, n_steps=799, learning_rate=1e-4, restart_period=100)

    def replace(self, **settings: Any) -> Self:  # noqa: ANN401
        """Return a copy with some settings changed."""
        return type(self)(**given_settings(self) | settings)


def given_settings(recipe: Recipe) -> dict[str, Any]:
    """List the settings that a recipe does not leave to the kind of query."""
    return {name: getattr(recipe, name) for name in vars(recipe)["_given"]}


def _problem(name: str, hint: Any, value: Any) -> str | None:  # noqa: ANN401
    """Say what a setting must be, if it is not."""
    if value is None and NoneType in get_args(hint):
        return None
    hint = hint if get_origin(hint) in (None, Literal) else get_args(hint)[0]
    if choices := (True, False) if hint is bool else get_args(hint):
        return None if value in choices else " or ".join(map(repr, choices))
    if not isinstance(value, Integral if hint is int else Real):
        return "a whole number" if hint is int else "a number"
    lowest = 1 if name.startswith(("n_", "max_", "restart_")) else 0
    if not lowest <= cast(float, value) < math.inf:
        return f"at least {lowest}, and finite"
    return "at most 1" if name in _SHARES and cast(float, value) > 1 else None
