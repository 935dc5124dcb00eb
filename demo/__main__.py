import sys
from pathlib import Path

from demo import ROOT
from demo.story import play

folder = ROOT / ".grader" / "demo"
print(f"Open the report: {play(folder)}")
print(f"Mark the rest in your browser: cd {folder} && {Path(sys.executable).with_name('grader')} serve")
