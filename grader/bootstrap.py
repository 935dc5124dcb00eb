"""What `run.py` does: keep `.venv` up to date, and run a command in it. This needs no library."""

import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
READY = VENV / "ready"
TYPED = "GRADER_TYPED_AS"
"""The variable that tells the grader how its user calls it, for the commands that it suggests."""


def main(arguments: list[str]) -> int:
    try:
        set_up()
        if arguments == ["setup"]:
            return 0
        if arguments == ["notebook"]:
            if subprocess.run([PYTHON, "-c", "import notebook"], capture_output=True, check=False).returncode:
                _install("notebook")
            return _run("notebook", str(ROOT / "assignments"))
    except subprocess.CalledProcessError:
        sys.exit("The setup failed, for the reason above. It needs the internet. Mend that, and try again.")
    return _run("grader", *(arguments or ["grade"]))


def set_up() -> None:
    """Again if a release needs other libraries, or if the folder has moved."""
    wanted = os.fsencode(ROOT) + b"\n" + (ROOT / "pyproject.toml").read_bytes()
    if not (PYTHON.exists() and READY.is_file() and READY.read_bytes() == wanted):
        print("Setting up .venv. This takes a minute or two.", file=sys.stderr, flush=True)
        if not (PYTHON.exists() and READY.is_file()):
            subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
        _install("--editable", str(ROOT))
        READY.write_bytes(wanted)


def _install(*what: str) -> None:
    """An older library that is ready made is better than the newest, if that would need a compiler."""
    options = ("--quiet", "--disable-pip-version-check", "--prefer-binary")
    subprocess.run([PYTHON, "-m", "pip", "install", *options, *what], check=True)


def _run(module: str, *arguments: str) -> int:
    signal.signal(signal.SIGINT, lambda *details: None)  # Ctrl-C reaches the command too, which decides
    python = "python" if sys.platform == "win32" else "python3"
    typed = f"{python} {sys.argv[0]}"
    return subprocess.call([PYTHON, "-P", "-m", module, *arguments], env=os.environ | {TYPED: typed})
