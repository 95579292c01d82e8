import re
from importlib.metadata import version

import matplotlib.image
import pytest

from scgraphtransfer._cli import main


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"scgraphtransfer {version('scgraphtransfer')}\n"


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "required: COMMAND"),
        (["demo", "-o", "figure.txt"], "must end in one of"),
        (["demo", "-o", "absent/figure.png"], "there is no folder absent"),
    ],
)
def test_bad_arguments_are_refused(argv, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert message in capsys.readouterr().err


def test_demo_labels_both_queries_and_writes_only_its_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["demo"])
    printed = capsys.readouterr().out
    assert "RNA to ATAC, simulated data" in printed
    simulated, pancreas = map(float, re.findall(r"accuracy ([\d.]+)%", printed))
    assert simulated > 70
    assert pancreas > 85
    assert [file.name for file in tmp_path.iterdir()] == ["sgt_demo.png"]
    assert matplotlib.image.imread("sgt_demo.png")[..., :3].std() > 0.05
