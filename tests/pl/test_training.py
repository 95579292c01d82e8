import numpy as np
import pytest

from scgraphtransfer import pl
from tests.pl import drawn


def test_each_loss_is_a_line_over_the_steps(labelled):
    ax = pl.training(labelled(), show=False)
    assert [line.get_xydata().T.tolist() for line in ax.lines] == [[[1, 2, 3], [0.5, 0.4, 0.3]], [[1, 2, 3], [3, 2, 1]]]
    assert drawn.legend(ax) == [("KL divergence", ax.lines[0].get_color()), ("soft label", ax.lines[1].get_color())]


@pytest.mark.parametrize(("last", "scale"), [(0.1, "linear"), (1e-3, "log"), (0, "linear"), (-1, "linear")])
def test_the_axis_is_logarithmic_only_where_that_hides_no_loss(labelled, last, scale):
    query = labelled()
    query.uns["sgt"]["history"]["kl"] = np.array([1, last])
    assert pl.training(query, show=False).get_yscale() == scale
