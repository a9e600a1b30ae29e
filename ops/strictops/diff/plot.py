"""The error by tensor, and the histogram of all errors in ULPs."""

import math
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from ..closeness import Mismatch, ulp_label
from .checkpoints import Trouble
from .compare import Entry
from .report import shown_name

# More names than this could not be read, and only the worst are drawn.
_MOST_BARS = 40


def check_destination(path: Path) -> None:
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise Trouble(f"--plot is {path}; expected a name that ends in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise Trouble(f"--plot is {path}, but there is no folder {path.parent}")


def _label(name: str, report: Mismatch) -> str:
    # The font has few glyphs beyond ASCII.
    text = shown_name(name).encode("ascii", "backslashreplace").decode()
    text = text if len(text) <= 60 else f"...{text[-57:]}"
    return text + " (NaN/inf)" * (report.nonfinite > 0 or math.isinf(report.max_abs))


def _draw_errors(axes: Axes, reports: dict[str, Mismatch]) -> None:
    unequal = [name for name, report in reports.items() if report.max_abs or report.count]
    unequal.sort(key=lambda name: (reports[name].nonfinite > 0, reports[name].max_abs))
    worst = unequal[-_MOST_BARS:]
    errors = [error if (error := reports[name].max_abs) < math.inf else 0 for name in worst]
    axes.barh(range(len(worst)), errors, log=any(errors))
    if any(errors):
        # A decade of room shows the shortest bar, and puts a labelled tick on the axis.
        axes.set_xlim(left=min(filter(None, errors)) / 10)
        axes.tick_params("x", which="minor", labelbottom=False)
    axes.set_yticks(range(len(worst)), [_label(name, reports[name]) for name in worst], size=7)
    axes.set(
        xlabel="max |A - B|", title=f"Error by tensor: the worst {len(worst)} of {len(reports)}"
    )


def _draw_histogram(axes: Axes, reports: dict[str, Mismatch]) -> None:
    counts = [
        sum(bucket) for bucket in zip(*(r.ulp_histogram for r in reports.values()), strict=True)
    ]
    used = max((bucket + 1 for bucket, count in enumerate(counts) if count), default=0)
    axes.bar([ulp_label(bucket) for bucket in range(used)], counts[:used], log=used > 0)
    axes.set_ylim(bottom=0.5)
    axes.tick_params("x", labelrotation=90, labelsize=7)
    axes.set(xlabel="error in ULPs", ylabel="elements", title="All finite pairs")


def draw(entries: list[Entry], path: Path) -> None:
    reports = {entry.name: entry.mismatch for entry in entries if entry.mismatch}
    figure = Figure(figsize=(13, 7), layout="constrained")
    errors, histogram = figure.subplots(1, 2)
    with matplotlib.rc_context({"text.usetex": False}):
        _draw_errors(errors, reports)
        _draw_histogram(histogram, reports)
        # A name with two dollar signs is not a formula.
        for label in errors.get_yticklabels():
            label.set_parse_math(False)
        figure.savefig(path)
