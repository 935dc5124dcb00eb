"""A pytest plugin that notes the time spent inside the submission's functions, imports apart.

No grader can take less. A timer looks at the stack 5,000 times a second.
"""

import os
import signal
import time
import traceback
from pathlib import Path

FOLDER = str(Path(os.environ["SUBMISSION"]).parent)
last = total = 0.0


def look(number, frame):
    global last, total
    codes = [each.f_code for each, _ in traceback.walk_stack(frame)]
    is_importing = any(code.co_name == "_find_and_load" for code in codes)
    if not is_importing and any(code.co_filename.startswith(FOLDER) for code in codes):
        total += time.process_time() - last
    last = time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 2e-4)


def pytest_collection_finish():
    global last
    last = time.process_time()
    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 2e-4)


def pytest_sessionfinish():
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    Path(FOLDER).with_suffix(".seconds").write_text(str(total))
