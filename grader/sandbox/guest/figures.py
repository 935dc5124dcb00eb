"""pyplot's figures in the student's process."""

import importlib
import io
import sys
from typing import Any

PYPLOT = "matplotlib.pyplot"
MAX_FIGURES = 8
"""For one question."""
_MAX_PIXELS = 1400

kept: list[tuple[str, bytes]] = []
"""The figures for marking by hand, as PNG files, each with its question."""
_question = ""


def ask_pyplot(function: str, *arguments: object) -> object:
    return getattr(importlib.import_module(PYPLOT), function)(*arguments)


def close_all() -> None:
    """So that no test sees what an earlier one drew."""
    if pyplot := sys.modules.get(PYPLOT):
        pyplot.close("all")


def begin() -> None:
    """From here on, a figure is kept when it is shown or closed."""
    pyplot: Any = importlib.import_module(PYPLOT)
    close = pyplot.close

    def keep_and_close(figure: object = None) -> None:
        figures = [pyplot._pylab_helpers.Gcf.figs[number].canvas.figure for number in pyplot.get_fignums()]
        close(figure)
        for each in figures:
            if not pyplot.fignum_exists(each.number):
                _keep(each)

    pyplot.close, pyplot.show = keep_and_close, show


def draw_for(question: str) -> None:
    """Figures that are drawn for no question are not kept."""
    global _question
    _question = question


def show(*arguments: object, **keywords: object) -> None:
    close_all()


def _keep(figure: Any) -> None:
    if _question and figure.axes and sum(question == _question for question, _ in kept) < MAX_FIGURES:
        picture = io.BytesIO()
        dots_per_inch = min(100, _MAX_PIXELS / max(figure.get_size_inches()))
        figure.savefig(picture, format="png", dpi=dots_per_inch, bbox_inches="tight")
        kept.append((_question, picture.getvalue()))
