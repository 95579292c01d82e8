"""One key for each gene, however it is spelled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from ._features import Genes
from ._tables import read_bundled

Species = Literal["human", "mouse"]
SPECIES: tuple[Species, ...] = ("human", "mouse")

MIN_KNOWN_SHARE = 0.5
"""Genes are of a species only if its table holds at least this share of them."""

CASE_WEIGHT = 0.02
"""How much a name's letter case (Cd4, CD4) says about its species, where a name that only one species has counts 1.

It is small, since tools change the case, but decides for panels whose symbols all exist in both species.
"""

ENSEMBL_ID = re.compile(r"ENS[A-Z]*G\d{11}", re.IGNORECASE)
_VERSIONED_ID = re.compile(rf"({ENSEMBL_ID.pattern})-.*")
_MISSING = frozenset({"", "NAN", "NONE", "<NA>"})


def fold(names: list[str]) -> list[str]:
    """Drop what tools change in a name: letter case, `.` or `_` for `-` (R, Seurat), an Ensembl id's version."""
    if not names:
        return []
    # One pass over joined text is several times quicker than one call for each name.
    text = "\n".join(names).upper().replace(".", "-").replace("_", "-").replace(" ", "")
    return _VERSIONED_ID.sub(lambda match: match[1], text).split("\n")


@cache
def vocabulary(species: Species) -> Mapping[str, str]:
    """Map every folded id, symbol and former symbol of a species to the gene's key: its folded symbol."""
    table = read_bundled(f"{species}_names", text=["symbol", "synonyms"])
    rows = zip(fold(table["symbol"].tolist()), table["synonyms"].tolist(), strict=True)
    return {name: key for key, synonyms in rows for name in (key, *synonyms.split())}


def guess_species(genes: Genes) -> Species | None:
    """Tell human from mouse genes, or return None for anything else."""
    return Spelling(genes).species


@dataclass
class Spelling:
    """Some genes, with all that can be told from their names."""

    genes: Genes

    @cached_property
    def names(self) -> list[str]:
        """The folded names."""
        return fold(self.genes.names.tolist())

    @cached_property
    def ids(self) -> list[str]:
        """The folded ids, or the names again if there are none."""
        return self.names if self.genes.ids is None else fold(self.genes.ids.tolist())

    @cached_property
    def species(self) -> Species | None:
        """The species whose table holds most of these genes."""
        spellings = [self.names] if self.genes.ids is None else [self.names, self.ids]
        human, mouse = ([sum(map(vocabulary(s).__contains__, names)) for names in spellings] for s in SPECIES)
        if max(human + mouse) < max(MIN_KNOWN_SHARE * len(self.names), 1):
            return None
        capitalised = sum(name == name.capitalize() for name in self.genes.names.tolist())
        by_case = CASE_WEIGHT * (2 * capitalised - len(self.names))
        return "mouse" if sum(mouse) + by_case > sum(human) else "human"

    @cached_property
    def keys(self) -> list[str]:
        """The key of each gene in its own species."""
        return self.keys_in(self.species)

    def keys_in(self, species: Species | None) -> list[str]:
        """Give each gene its key: by id, else by symbol, else its own name. A gene with no name gets ""."""
        key_of = vocabulary(species) if species else {}
        present = set(self.names)

        def repair(name: str, gene_id: str) -> str:
            if name in _MISSING:
                return "" if gene_id in _MISSING else gene_id
            # `var_names_make_unique` and R's `make.unique` number the repeats of a name.
            base, _, number = name.rpartition("-")
            if number.isdigit() and base and (base in key_of or base in present):
                return key_of.get(base, base)
            # R's `make.names` puts an X before a leading digit.
            return key_of.get(name[1:], name) if name[0] == "X" and name[1:2].isdigit() else name

        def by_symbol(name: str) -> str | None:
            key = key_of.get(name)
            if key is None or key == name:
                return key
            # Beside NEAT1, NEAT1-1 is its repeat, and not the gene that was once called NEAT1_1.
            base, _, number = name.rpartition("-")
            return key_of.get(base, key) if number.isdigit() and base in present else key

        return [
            (gene_id != name and key_of.get(gene_id)) or by_symbol(name) or repair(name, gene_id)
            for name, gene_id in zip(self.names, self.ids, strict=True)
        ]

    def look_up(self, other: Spelling) -> list[str]:
        """Key other genes of the same species as these are keyed.

        An id that both carry means the same gene, also where no bundled table ties it to a symbol.
        """
        keys = other.keys_in(self.species)
        if self.genes.ids is None and other.genes.ids is None:
            return keys
        key_of = {gene_id: key for gene_id, key in zip(self.ids, self.keys, strict=True) if gene_id not in _MISSING}
        return [key_of.get(gene_id, key) for gene_id, key in zip(other.ids, keys, strict=True)]
