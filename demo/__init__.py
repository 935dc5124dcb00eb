"""`make demo`: a generated class, from an LMS's download to the upload. Nobody in it is a real student."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NAME = "simulation"
