"""pyplot's figures in the student's process."""

import importlib
import sys

PYPLOT = "matplotlib.pyplot"


def ask_pyplot(function: str, *arguments: object) -> object:
    return getattr(importlib.import_module(PYPLOT), function)(*arguments)


def close_all() -> None:
    """So that no test sees what an earlier one drew."""
    if pyplot := sys.modules.get(PYPLOT):
        pyplot.close("all")
