"""How the grader starts another Python."""

import sys
from pathlib import Path

REPEATABLE = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8",
    "PYTHONOPTIMIZE": "",
    "MPLBACKEND": "Agg",
} | dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""The environment in which the same code gives the same numbers."""


def python_command(module: str, *arguments: str) -> list[str]:
    """Run `module.main` from this very copy of the grader, whatever the working directory holds."""
    home = str(Path(__file__).resolve().parents[3])
    program = (
        f"import sys; sys.path.insert(0, {home!r}); import grader; sys.path.append(sys.path.pop(0)); "
        f"import {module} as m; m.main(*sys.argv[1:])"
    )
    return [sys.executable, "-P", "-c", program, *arguments]
