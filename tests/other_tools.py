"""Master notebooks for nbgrader and otter, and hand-ins made from what those tools release.

`benchmarks/imported_scores.py` has the real tools release and grade these, and records that in `RECORDS`.
"""

import json
from pathlib import Path
from textwrap import dedent

RECORDS = Path(__file__).with_name("grader") / "importing" / "samples"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
FILES = {
    "words.txt": "pear fig plum\n",
    "kit.py": "class Box:\n    size = 2\n\n\ndef half(x):\n    return x / 2\n",
}


def cell(kind, text, shows=None, pictures=(), **metadata):
    made = {"cell_type": kind, "metadata": metadata, "source": dedent(text).strip("\n")}
    if kind == "code":
        output = {"output_type": "execute_result", "data": {"text/plain": shows}, "metadata": {}}
        made |= {"execution_count": 1, "outputs": [output | {"execution_count": 1}] * (shows is not None)}
    if pictures:
        made["attachments"] = {name: {"image/png": PIXEL} for name in pictures}
    return made


def notebook(*cells):
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return {"cells": list(cells), "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}


def marked(name, text, *flags, points=None, kind="code", **more):
    marks = {flag: flag in flags for flag in ("grade", "solution", "locked", "task")}
    marks |= {"grade_id": name, "schema_version": 3} | ({} if points is None else {"points": points})
    return cell(kind, text, nbgrader=marks, **more)


def answer(name, text, **more):
    return marked(name, text, "solution", **more)


def graded(name, points, text):
    return marked(name, text, "grade", "locked", points=points)


def question(settings, solution, *tests, kind="code"):
    """A test is its code, or that and what it shows."""
    tests = [cell("code", *([test] if isinstance(test, str) else test)) for test in tests]
    return [
        cell("raw", f"# BEGIN QUESTION\n{settings}"),
        cell("markdown", "Answer this."),
        *(cell("raw", "# BEGIN SOLUTION"), cell(kind, solution), cell("raw", "# END SOLUTION")),
        *([cell("raw", "# BEGIN TESTS"), *tests, cell("raw", "# END TESTS")] if tests else []),
        cell("raw", "# END QUESTION"),
    ]


def configured(settings, code):
    return f'""" # BEGIN TEST CONFIG\n{settings}\n""" # END TEST CONFIG\n{code}'


def solved(head, body):
    indent = "    " * head.endswith(":")
    lines = ("### BEGIN SOLUTION", *body.split("\n"), "### END SOLUTION")
    return "\n".join((head, *(indent + line for line in lines)))


def hidden(code):
    return f"### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS"


_ACCOUNT = (
    "class Account:\n    def __init__(self):\n        self.total = 0\n\n    def add(self, n):\n        "
)
_NBGRADER = notebook(
    cell("markdown", "# A lab\n\n![](attachment:map.png)", pictures=["map.png"]),
    marked(
        "setup",
        "%matplotlib inline\nimport numpy as np\nfrom kit import Box, half\nRATE = 3\nnp.random.seed(4)\n\n"
        "def same(a, b):\n    assert np.allclose(a, b)",
        "locked",
    ),
    answer("a_x", solved("# first x", "x = RATE * 2") + "\nx", shows="'STORED SECRET'"),
    graded("first_x", 1, "assert x > 0\n" + hidden("same(x, 6)")),
    answer("a_x2", solved("# second x", "x = [1, 2]")),
    graded("second_x", 1, "assert x == [1, 2]\nx.append(3)\nimport math\nwanted = 120"),
    answer("a_fact", solved("def fact(n):", "return int(np.prod(np.arange(1, n + 1)))")),
    graded("fact", 2, "assert fact(5) == wanted and len(x) == 3\n" + hidden("assert fact(9) == 362880")),
    answer("a_pairs", solved("def pairs(n):", "return fact(n) // fact(n - 2)")),
    graded(
        "uses_fact",
        1,
        "kept = fact\ndel fact\ntry:\n    pairs(3)\nexcept NameError:\n    pass\nelse:\n    assert False\n"
        "finally:\n    fact = kept",
    ),
    graded(
        "patched",
        1,
        "from unittest.mock import patch\nwith patch('__main__.fact', return_value=1) as spy:\n    pairs(4)\n"
        "assert spy.called\nassert pairs(4) == 12",
    ),
    graded(
        "partial", 3, "score = 0\nfor n, m in [(2, 2), (3, 6), (5, 20)]:\n    score += pairs(n) == m\nscore"
    ),
    answer("a_total", solved("def total(v):", "return float(np.ones(len(v)) @ v)")),
    graded(
        "no_sum",
        1,
        "old, np.sum = np.sum, None\nsum = None\ntry:\n    assert total([1, 2]) == 3\n"
        "finally:\n    np.sum = old\n    del sum",
    ),
    answer("a_account", _ACCOUNT + "### BEGIN SOLUTION\n        self.total += n\n        ### END SOLUTION"),
    graded("account", 1, "mine = Account()\nmine.add(2)\nassert mine.total == 2"),
    graded("account_again", 1, hidden("mine.add(3)\nassert mine.total == 5 and isinstance(mine, Account)")),
    answer("a_log", solved("log = []\ndef note(word):", "log.append(word)")),
    graded(
        "log",
        1,
        "log.append('a')\nnote('b')\nassert log == ['a', 'b']\nlog = []\nnote('c')\nassert log == ['c']",
    ),
    answer("a_words", solved("# words", "words = open('words.txt').read().split()\nbox = Box()")),
    graded(
        "words",
        1,
        "assert 'words' in globals() and words == open('words.txt').read().split()\n"
        "assert isinstance(box, Box) and half(box.size) == 1",
    ),
    answer("a_draw", solved("# draw", "draw = np.random.rand()")),
    graded("draw", 1, "assert abs(draw - 0.96702984) < 1e-6"),
    answer("a_greet", solved("def greet():", "print('Hello', input())")),
    graded(
        "greet",
        1,
        "import contextlib, io\ninput = lambda *a: 'Ann'\n"
        "with contextlib.redirect_stdout(io.StringIO()) as out:\n"
        "    greet()\nassert out.getvalue() == 'Hello Ann\\n'",
    ),
    marked(
        "why",
        "WRITTEN SECRET ![](attachment:proof.png)",
        "grade",
        "solution",
        points=2,
        kind="markdown",
        pictures=["proof.png"],
    ),
    marked(
        "essay",
        "Discuss.\n=== BEGIN MARK SCHEME ===\nSCHEME SECRET\n=== END MARK SCHEME ===",
        "task",
        "locked",
        points=4,
        kind="markdown",
    ),
)
_NBGRADER_RIGHT = {
    "# first x": "x = RATE + RATE",
    "# second x": "x = list((1, 2))",
    "def fact": "def fact(n):\n    return math.factorial(n)",
    "def pairs": "def pairs(n):\n    return fact(n) / fact(n - 2)",
    "def total": "def total(v):\n    return v[0] + v[1]",
    "class Account": _ACCOUNT + "self.total = self.total + n",
    "def note": "log = []\ndef note(word):\n    log.extend([word])",
    "# words": "if __name__ == '__main__':\n    words = open('words.txt').read().split()\nbox = Box()",
    "# draw": "draw = np.random.random()",
    "def greet": "def greet():\n    print(f'Hello {input()}')",
}
_NBGRADER_CHANGES = {
    "right": {},
    "wrong": {
        "# first x": "x = 7",
        "def pairs": "def pairs(n):\n    return 2 * n - 2 * (n == 2)",
        "def total": "def total(v):\n    return np.sum(v)",
        "class Account": _ACCOUNT + "self.total = n",
        "def greet": "def greet():\n    return 'Hello ' + input()",
    },
    "broken": {
        "# first x": "raise NotImplementedError()\nx = 6",
        "def total": "def total(v):\n    return sum(v)",
        "def note": "log = []\ndef note(word):\n    log.append(word)\nprint(log",
        "# draw": "np.random.rand()\ndraw = np.random.rand()",
        "def greet": "import sys\ndef greet():\n    print('Hello', input())\n"
        "    print('oh', file=sys.stderr)",
    },
    "tampered": {"RATE = 3": "RATE = 4", "assert x > 0": "x = 6", "def fact": "", "score = 0": "3"},
}

_OTTER = notebook(
    cell("raw", "# ASSIGNMENT CONFIG\nfiles: [words.txt]\ngenerate:\n  seed: 7\nexport_cell:\n  pdf: false"),
    cell("code", "import numpy as np"),
    cell("markdown", "## Ignore ##\nIGNORED SECRET"),
    *question(
        "name: q1\npoints: 3",
        "def square(x):\n    return x * x # SOLUTION\n\nn = square(4) # SOLUTION",
        ("square(2)", "4"),
        ("n = 0\nisinstance(n, int)", "True"),
        ("# HIDDEN\n[square(k) for k in (n, -3)]", "[256, 9]"),
    ),
    *question(
        "name: q2",
        "# BEGIN SOLUTION NO PROMPT\nn = np.array(open('words.txt').read().split())\n"
        '# END SOLUTION\n""" # BEGIN PROMPT\nn = ... # an array\n""" # END PROMPT\nn.sort()',
        (configured("points: 0", "n.shape"), "(3,)"),
        configured("points: 1.5\nhidden: true", "assert sum(map(len, n)) == 11"),
        (configured("points: 0.5", "print(n[0])"), "fig\n"),
    ),
    *question(
        "name: q3\npoints: 2",
        "draws = np.random.rand(2) # SOLUTION",
        ("# HIDDEN\nbool(np.allclose(draws, [0.07630829, 0.77991879]))", "True"),
    ),
    *question(
        "name: q4\npoints: 2\nall_or_nothing: true",
        "draws = [] # SOLUTION\ndef count():\n    # BEGIN SOLUTION\n    yield from range(9)\n"
        "    # END SOLUTION",
        ("draws.append(1)\nnext(count())", "0"),
        ("# HIDDEN\nsum(count()) + len(draws)", "37"),
    ),
    *question("name: q5\nmanual: true\npoints: 2", "WRITTEN SECRET", kind="markdown"),
)
_OTTER_RIGHT = {
    "def square": "def square(x):\n    return x**2\n\nn = 16",
    "# an array": "n = np.sort(open('words.txt').read().split())",
    "def count": "draws = []\ndef count():\n    return iter(range(9))",
    "draws = ...": "draws = np.random.random(2)",
}
_OTTER_CHANGES = {
    "right": {},
    "wrong": {
        "def square": "def square(x):\n    return x * abs(x)\n\nn = 16",
        "# an array": "n = np.array(['fig', 'a'])",
        "def count": "draws = []\ndef count():\n    return iter(range(8))",
    },
    "noisy": {
        "def square": "def square(x):\n    print(x)\n    return x**2\n\nn = 16",
        "draws = ...": "draws = [",
    },
    "unchecked": {'check("q1")': "", 'check("q4")': ""},
}

_FUNCTIONS = notebook(
    cell(
        "markdown",
        "```otter\n# ASSIGNMENT CONFIG\ntests:\n  ok_format: false\nseed:\n  variable: seed\n"
        "  autograder_value: 424242\n  student_value: 1\n```",
    ),
    cell("code", "import numpy as np\nseed = 5"),
    *question(
        "name: roll\npoints: [1, 2]",
        "rng = np.random.default_rng(seed)\nroll = int(rng.integers(100)) # SOLUTION",
        "def test_type(roll):\n    assert isinstance(roll, int)\n\ntest_type(roll)",
        "# HIDDEN\ndef test_value(np, env):\n"
        "    assert env['roll'] == np.random.default_rng(424242).integers(100)",
    ),
    *question(
        "name: root\npoints:\n  each: 2",
        "def root(x):\n    if x < 0: # SOLUTION NO PROMPT\n        raise ValueError # SOLUTION NO PROMPT\n"
        "    return x**0.5 # SOLUTION",
        "def test_absent(helper):\n    assert helper is None",
        "def test_error(root):\n    try:\n        root(-1)\n    except ValueError:\n        return\n"
        "    assert False",
    ),
)
_FUNCTIONS_RIGHT = {
    "roll = ...": "roll = int(np.random.default_rng(seed).integers(100))",
    "def root": "from math import sqrt as root",
}
_FUNCTIONS_CHANGES = {"right": {}, "wrong": {"roll = ...": "roll = -1", "def root": "helper = root = abs"}}

MASTERS = {"lab-1": _NBGRADER, "hw": _OTTER, "functions": _FUNCTIONS}
_ANSWERS = {
    "lab-1": (_NBGRADER_RIGHT, _NBGRADER_CHANGES),
    "hw": (_OTTER_RIGHT, _OTTER_CHANGES),
    "functions": (_FUNCTIONS_RIGHT, _FUNCTIONS_CHANGES),
}


def filled_in(released, changes):
    """Each key of `changes` finds the first code cell that has it, and that no other key has found."""
    cells = [dict(each) for each in released["cells"]]
    untouched = [each for each in cells if each["cell_type"] == "code"]
    for key, code in changes.items():
        found = next(each for each in untouched if key in "".join(each["source"]))
        found["source"] = code
        untouched = [each for each in untouched if each is not found]
    return released | {"cells": cells}


def right_answer(name, released, **changes):
    return filled_in(released, _ANSWERS[name][0] | changes)


def hand_ins(name, released):
    written = {who: right_answer(name, released, **changes) for who, changes in _ANSWERS[name][1].items()}
    return {"untouched": released} | written


def write_master(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in (FILES | {f"{name}.ipynb": json.dumps(MASTERS[name])}).items():
        (folder / file).write_text(text, encoding="utf-8")
    return folder / f"{name}.ipynb"
