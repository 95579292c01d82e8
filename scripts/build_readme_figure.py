"""Draw the README's figure: mouse pancreas labelled from human.

Run `python scripts/build_readme_figure.py` after any change to the results or the plots.
"""

from pathlib import Path

import matplotlib.pyplot as plt

import scgraphtransfer as sgt

FIGURE = Path(__file__).parents[1] / "docs" / "_static" / "overview.png"


def main() -> None:
    """Transfer the labels, and save the plot of their reliability."""
    plt.switch_backend("agg")
    human, mouse = sgt.datasets.pancreas()
    sgt.tl.transfer_labels(mouse, human)
    by_label, _ = sgt.pl.reliability(mouse, show=False)
    by_label.set_title("Mouse pancreas, labelled from human", fontsize=by_label.title.get_fontsize())
    plt.savefig(FIGURE, dpi=110)


if __name__ == "__main__":
    main()
