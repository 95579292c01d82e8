"""Lay results out as text."""

import pandas as pd

HEADINGS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "calibration_error": "calib.",
    "confident": "confident",
    "confident_error": "conf.err",
    "misled": "misled",
    "unknown": "unknown",
    "unknown_auroc": "AUROC",
    "unknown_f1": "unk.F1",
    "seconds": "seconds",
    "cpu_seconds": "CPU s",
    "peak_mb": "peak MB",
}
DECIMALS = {"seconds": 2, "cpu_seconds": 1, "peak_mb": 0}

NOTES = """\
Scores are means over seeds, on cells of known types; AUROC and unk.F1 judge how cells of new types are found.
calib. is the calibration error, and conf.err the error rate among confident cells.
misled is that rate with the cells of new types, for which any label is wrong.
Peers are as recorded, on another machine and with start-up in their CPU time; some ran only part of a group's tasks.
Peak memory is that of the whole process, with the libraries and data of everything that it has run."""


def tables(results: pd.DataFrame) -> str:
    """Format rows with `group`, `task`, `method` and scores: first for each task, then as means of each group."""
    results = results.reindex(columns=["group", "task", "method", *HEADINGS])
    tasks = results.groupby(["group", "task", "method"], sort=False).mean()
    groups = tasks.groupby(["group", "method"], sort=False)
    means = groups.mean().set_index(groups.size().rename("tasks"), append=True)
    return "\n\n".join([_format(tasks.droplevel("group")), _format(means)])


def _format(table: pd.DataFrame) -> str:
    """Gather the rows of each task or group, in the order of its first row."""
    table = table.loc[table.index.unique(0)]
    formatters = {column: f"{{:.{DECIMALS.get(column, 3)}f}}".format for column in table}
    return table.to_string(header=[*HEADINGS.values()], formatters=formatters, na_rep="-")
