"""The grader on any system, with nothing to set up first: `python run.py`, or `python run.py --help`."""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Python 3.11 or later is needed. Get it from https://www.python.org/downloads/.")

from grader.bootstrap import main

sys.exit(main(sys.argv[1:]))
