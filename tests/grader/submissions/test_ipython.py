"""A saved notebook, and a script exported from one, give what IPython itself gives."""

import json
import subprocess
import sys

import nbformat
import pytest
from courses import MODEL, answer, statistics_course, write
from IPython.core.inputtransformer2 import TransformerManager

from grader.authoring.build import build
from grader.submissions.live import live_submission
from grader.submissions.model import Answer, Source
from grader.submissions.packing import files_to_upload
from grader.workers.grading import grade
from grader.workers.jobs import Job, Task
from grader.workers.pool import Worker
from grader.workers.workspace import grade_path

NEEDS_ONE = answer(spread="return one * (max(numbers) - min(numbers))")


def notebook(*cells):
    return json.dumps(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))))


FILES = {
    "sets_one.py": "import sys\none = int(sys.argv[1]) if sys.argv[1:] else int(__name__ == '__main__')\n",
    "halves.py": "one = two // 2\n",
    "other.ipynb": notebook("%time one = 2", "one -= 1"),
    "data/one.txt": "1",
}
# Each leaves `one` at 1.
CELLS = {
    "run": ["%run sets_one.py"],
    "run with arguments": ["n = 3", "%run ./sets_one $n", "one -= 2"],
    "run in the namespace": ["two = 2", "%run -i 'halves.py'"],
    "run as a module": ["%run -n sets_one.py", "one += 1"],
    "run a notebook": ["%run other.ipynb"],
    "run without the sign": ["run sets_one.py"],
    "write and append": ["%%file a.py\none = 3", "%%writefile -a a.py\none -= 2", "from a import one"],
    "write twice": ["%%file b.txt\n3", "one = int(open('b.txt').read())", "%%file b.txt\n9", "one -= 2"],
    "write in a folder": ["!mkdir kit", "%%writefile kit/c.py\none = 1", "from kit.c import one"],
    "get_ipython": ["one = int(get_ipython() is not None and 'colab' not in str(get_ipython()))"],
    "imported get_ipython": [
        "from IPython import get_ipython\nget_ipython().run_line_magic('time', 'one = 1')"
    ],
    "display": ["def f():\n    display(1, 2)\n    return 1", "one = f()"],
    "await": [
        "import asyncio\ntask = asyncio.create_task(asyncio.sleep(0, 1))\nawait task",
        "one = await task",
    ],
    "await and run": ["import asyncio\nawait asyncio.sleep(0)", "one = asyncio.run(asyncio.sleep(0, 1))"],
    "continued shell line": ["one = 1\n!echo \\\none = 2 \\\n  (\nassert one"],
    "shell line with a quote": ["def f():\n    !echo it's (\n    return 1\none = f()"],
    "names of magics": ["cd = 0.5\nls = 2\npip = cd * ls\n%pwd\none = pip"],
    "value of time": ["one = %time 2 - 1"],
    "time in a function": ["def f(a):\n    b = %time a - 1\n    return b\none = f(2)"],
    "timeit keeps names": ["one = 1", "%%timeit -n 1 -r1 two = 2\none = two", "%timeit -n1 -r 1 one = 5"],
    "capture": ["%%capture shown\n%%capture --no-stdout\nprint(1)", "one = int(shown.stdout)"],
    "environment": ["%env ONE=1\nimport os\none = int(os.environ['ONE'])"],
    "cd": ["%cd data\none = int(open('one.txt').read())\n%cd .."],
    "last value": ["3 - 2", "None", "one = _"],
    "prompts": [">>> def f():\n...     return 2\n>>> one = f()", "In [3]: one -= 1"],
    "magics in a string": ["%pwd\none = '''\n%time\n!ls\n'''.count('!')"],
    "remainder on a new line": ["%pwd\none = (7\n%2)"],
    "own magic": [
        "from IPython.core.magic import register_cell_magic\n"
        "@register_cell_magic\ndef count(line, cell):\n    get_ipython().user_ns[line] = len(cell.split())",
        "%%count one\nword",
    ],
    "own source": ["import inspect\ndef f():\n    return 'x'\none = inspect.getsource(f).count('x')"],
}
COLAB = "# Commented out IPython magic to ensure Python compatibility."
NOTED = {"write in a folder", "continued shell line", "shell line with a quote"}
IN_IPYTHON = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell, found = InteractiveShell.instance(), {}
for name, cells in json.load(sys.stdin).items():
    shell.reset()
    for cell in cells:
        shell.run_cell(cell, store_history=True)
    found[name] = shell.user_ns.get("one")
json.dump(found, open("found.json", "w"))
"""


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    assignment = statistics_course(tmp_path_factory.mktemp("course"))
    with Worker(Job(assignment, foreign=True, confined=True, stay_warm=True)) as started:
        yield started


def graded(worker, folder, files):
    result = grade_path(worker, write(folder, FILES | files))
    return result.score, result.evaluation.notes


def test_ipython_itself_agrees(tmp_path):
    subprocess.run(
        [sys.executable, "-c", IN_IPYTHON],
        input=json.dumps(CELLS).encode(),
        cwd=write(tmp_path, FILES),
        env={"IPYTHONDIR": str(tmp_path / "profile"), "PATH": "/usr/bin:/bin"},
        check=True,
    )
    assert json.loads((tmp_path / "found.json").read_text()) == dict.fromkeys(CELLS, 1)


@pytest.mark.parametrize("name", CELLS)
def test_a_notebook_runs_as_in_ipython(worker, tmp_path, name):
    score, notes = graded(worker, tmp_path, {"stats.ipynb": notebook(*CELLS[name], NEEDS_ONE)})
    assert (score, len(notes)) == (10, name in NOTED), notes


# A script has no cells, and so no last value of one, no lone line, and a single event loop.
@pytest.mark.parametrize(
    "name", [n for n in CELLS if n not in ("last value", "run without the sign", "await and run")]
)
def test_so_does_jupyters_export(worker, tmp_path, name):
    cells = map(TransformerManager().transform_cell, (*CELLS[name], NEEDS_ONE))
    score, notes = graded(worker, tmp_path, {"stats.py": "\n# In[ ]:\n\n".join(cells)})
    assert (score, len(notes)) == (10, name in NOTED), notes


@pytest.mark.parametrize(
    "head",
    [
        f"!pip install x\n{COLAB}\n# %%time\n# \n# one = 1\n",
        f"{COLAB}\nimport os\n# %run sets_one.py\n",
        "# %%\n%matplotlib inline\n# %%\n%%writefile e.py\none = 1\n\n# %%\nfrom e import one\n",
        "try:\n    get_ipython()\n    one = 0\nexcept NameError:\n    one = 1\n",
    ],
)
def test_other_exports_and_a_script_that_asks_where_it_runs(worker, tmp_path, head):
    assert graded(worker, tmp_path, {"stats.py": f"{head}\n{NEEDS_ONE}"})[0] == 10


def test_what_cannot_be_honoured_is_named_with_its_line(worker, tmp_path):
    cells = [
        "\n\n!wget \\\n  a\n%matplotlib inline\n%store -r x\n1 / 0",
        "%%bash\nls",
        "pip install x",
        "%cd /content",
        "%cd nowhere",
        "%run missing.py",
        "%run shell.ipy",
    ]
    score, notes = graded(worker, tmp_path, {"stats.ipynb": notebook(*cells, MODEL), "shell.ipy": "!make"})
    found = {note.split(": ")[0].removeprefix("stats.ipynb, cell "): note for note in notes}
    expected = {
        "1, line 3": "!wget a",
        "1, line 6": "%store",
        "1, line 7": "ZeroDivision",
        "2, line 1": "%%bash",
    }
    expected |= {"3, line 1": "%pip", "4, line 1": "%cd", "5, line 1": "%cd", "6, line 1": "missing.py"}
    expected |= {"7, line 1": "!make"}
    assert (score, found.keys()) == (10, expected.keys())
    assert all(words in found[place] for place, words in expected.items())


def test_a_failure_in_an_exported_cell_is_quoted(worker, tmp_path):
    cell = TransformerManager().transform_cell("%%time\ndef mean(numbers):\n    return 1 / 0")
    place = grade_path(worker, write(tmp_path, {"stats.py": f"\n{cell}"})).evaluation.results[0].place
    assert (place.line, place.code) == (3, "return 1 / 0")


def test_cells_as_release_0_1_stored_them_still_run(worker):
    cells = ["pass\npass\nfrom mine import one", f"\n{NEEDS_ONE}", "if one:\n    pass"]
    sources = tuple(Source(f"stats.ipynb, cell {n}", text) for n, text in enumerate(cells, 2))
    found = worker.run(Task(Answer("stats.ipynb", sources, {"mine.py": b"one = 1"})))
    assert (all(result.passed for result in found.results), found.notes) == (True, ())


@pytest.fixture
def assignment(tmp_path):
    assignment = statistics_course(tmp_path)
    build(assignment.course)
    return assignment


def test_files_that_are_run_are_uploaded(assignment):
    cells = notebook("%run sets_one", "%run nested.ipynb", NEEDS_ONE)
    write(assignment.workspace, FILES | {"stats.ipynb": cells, "nested.ipynb": notebook("import halves")})
    assert files_to_upload(assignment).keys() == {"stats.ipynb", "sets_one.py", "nested.ipynb", "halves.py"}


@pytest.mark.parametrize("is_saved", [True, False])
@pytest.mark.parametrize(
    ("later", "words"),
    [
        ("one = 2", "sets one again"),
        ("for one in range(3): pass", "sets one again"),
        ("spread = spread([1, 2])", "sets spread again"),
        ("def total(numbers): pass", None),
        ("from math import prod as unit", "sets unit again"),
        ("from math import sqrt as unit, pi", None),
        ("squares = [one for one in range(3)]\ndef f():\n    one = 2", None),
        ("if __name__ == '__main__':\n    one = 2", None),
        ("if __name__ == '__main__':\n    shift = 0", "uses shift"),
        ("!ls", "!ls"),
    ],
)
def test_the_check_cell_warns_of_what_grading_will_do_otherwise(assignment, is_saved, later, words):
    cells = [
        "from math import sqrt as unit\none = 1\ndef scale(): return unit(one) + shift",
        "def spread(numbers):\n    return scale() * (max(numbers) - min(numbers))",
        later,
    ]
    if is_saved:
        write(assignment.workspace, {"stats.ipynb": notebook(*cells)})
    history = [] if is_saved else ["", *map(TransformerManager().transform_cell, cells)]
    (live,) = live_submission(assignment, {"_ih": history}, "def spread(): ...").answers
    assert [words in note for note in live.notes] == [True] * bool(words), live.notes


def test_a_checked_function_may_use_the_shell(worker):
    class Kernel:
        def __reduce__(self):
            raise TypeError

        def get_ipython(self):
            return self

    namespace = {"__name__": "__main__", "get_ipython": Kernel().get_ipython}
    exec("def spread(n):\n    display(get_ipython().system('ls'))\n    return max(n) - min(n)", namespace)
    assert grade(worker, live_submission(worker.job.assignment, namespace, ""), "spread").score == 3
