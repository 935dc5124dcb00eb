"""Matplotlib's list of fonts, which is slow to build. It is built once, where no student's code runs."""

import contextlib
import hashlib
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

from grader.sandbox.process.temporary import TemporaryFolder


def font_lists() -> dict[str, str]:
    """The files for Matplotlib's cache, by name. They are kept in the user's cache folder."""
    spec = importlib.util.find_spec("matplotlib")
    if spec is None or spec.origin is None:
        return {}
    installation = hashlib.sha256(repr((spec.origin, Path(spec.origin).stat().st_mtime)).encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    kept = cache / "grader" / f"fonts-{installation.hexdigest()[:16]}.json"
    with contextlib.suppress(OSError, ValueError):  # it is absent, or half written
        return json.loads(kept.read_bytes())
    lists = _build()
    if lists and cache.is_absolute():
        with contextlib.suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(lists), encoding="utf-8")
    return lists


def _build() -> dict[str, str]:
    """List Matplotlib's own fonts, which every machine has. A broken Matplotlib gives no list."""
    with TemporaryFolder() as folder, contextlib.suppress(ValueError):
        home = dict.fromkeys(("MPLCONFIGDIR", "HOME", "XDG_DATA_HOME"), str(folder))
        subprocess.run(
            [sys.executable, "-P", "-c", "import matplotlib.font_manager"],
            env=os.environ | home | {"MPL_IGNORE_SYSTEM_FONTS": "1"},
            cwd=folder,
            capture_output=True,
            check=False,
        )
        return {
            path.name: json.dumps(json.loads(path.read_bytes())) for path in folder.glob("fontlist-*.json")
        }
    return {}
