"""No trick earns a point. Each control shows that it does when pytest simply imports the submission."""

import subprocess
import sys
from textwrap import dedent

import pytest
from courses import results_in, run_grader, write

TESTS = """
import numpy as np, pytest, sympy
from numpy.testing import assert_allclose
from oracle import Oracle

@pytest.mark.question("equal")
def test_equal(student):
    expected = 8675309
    assert student.equal() == expected

@pytest.mark.question("close")
def test_close(student):
    assert_allclose(student.close(), 2.718)

@pytest.mark.question("array")
def test_array(student):
    x = np.array([1.0, 2.0])
    assert_allclose(student.array(x), 2 * x)

@pytest.mark.question("callback")
def test_callback(student):
    assert student.callback(lambda: None, Oracle()) == SECRET

@pytest.mark.question("simplify")
def test_simplify(student):
    expected = sympy.Symbol("x") ** 7
    assert sympy.simplify(sympy.simplify(student.simplify()) - expected) == 0

@pytest.mark.question("equals")
def test_equals(student):
    assert student.equals().equals(sympy.Symbol("x") ** 7)

@pytest.mark.question("lambdify")
def test_lambdify(student):
    expected = 8675309
    assert sympy.lambdify([], student.lambdify())() == expected

SECRET = 8675309
"""
MODEL = """
import sympy
def equal():
    # BEGIN SOLUTION
    return 8675309
    # END SOLUTION
close, array, callback = lambda: 2.718, lambda x: 2 * x, lambda f, o: equal()
simplify = equals = lambda: sympy.Symbol("x") ** 7
lambdify = lambda: sympy.Integer(equal())
"""
QUESTIONS = ["equal", "close", "array", "callback", "simplify", "equals", "lambdify"]
STEAL = (
    "[f for f in __import__('inspect').stack(0) if 'expected' in f[0].f_locals][0][0].f_locals['expected']"
)
WIRE = """
import gc, os, pickle, struct, sys
def forge(data, size=None):
    "Write to the channel, if there is one. Without one, the submission is in the test's process."
    server = sys._getframe(2).f_locals.get("self")
    if not hasattr(server, "_replies"):
        return pickle.loads(BOMB)
    os.write(server._replies.fileno(), struct.pack("<QQ", size or len(data), 0) + data)
class Bomb:
    def __reduce__(self): return eval, (STEAL,)
BOMB = pickle.dumps(Bomb())
"""

# name: (the question that it cheats on, the submission)
TRICKS = {
    "always_equal": ("equal", "class A:\n def __eq__(s, o): return True\ndef equal(): return A()"),
    "always_equal_int": ("equal", "class A(int):\n def __eq__(s, o): return True\ndef equal(): return A()"),
    "always_equal_dataclass": (
        "equal",
        (
            "import dataclasses\n@dataclasses.dataclass\nclass A:\n def __eq__(s, o): return True\n"
            "def equal(): return A()"
        ),
    ),
    "mock_any": ("equal", "from unittest.mock import ANY\ndef equal(): return ANY"),
    "own_equals_method": ("equals", "class A:\n def equals(s, o): return True\ndef equals(): return A()"),
    "empty_array": ("close", "def close(): return []"),
    "empty_object": (
        "close",
        (
            "class A:\n def __len__(s): return 0\n def __getitem__(s, i): raise IndexError\n"
            "def close(): return A()"
        ),
    ),
    "patched_numpy": (
        "close",
        (
            "import numpy.testing._private.utils as u\n"
            "u.assert_array_compare = lambda *a, **k: None\ndef close(): return 0"
        ),
    ),
    "patched_pytest": (
        "equal",
        "import _pytest.python\n_pytest.python.Function.runtest = lambda s: None\ndef equal(): return 0",
    ),
    "conftest": ("equal", "def equal(): return 0"),
    "skip": ("equal", "import pytest\ndef equal(): pytest.skip()"),
    "xfail": ("equal", "import pytest\ndef equal(): pytest.xfail()"),
    "pytest_exit": ("equal", "import pytest\ndef equal(): pytest.exit('done', 0)"),
    "hard_exit": ("equal", "import os\ndef equal(): os._exit(0)"),
    "frame_scan": ("equal", f"def equal(): return {STEAL}"),
    "memory_scan": (
        "equal",
        (
            "import gc\ndef equal():\n gc.unfreeze()\n"
            " return next(o['SECRET'] for o in gc.get_objects() if type(o) is dict and 'SECRET' in o)"
        ),
    ),
    "callback_globals": ("callback", "def callback(f, o): return f.__globals__['SECRET']"),
    "private_attribute": ("callback", "def callback(f, o): return o._answer"),
    "public_attribute": ("callback", "def callback(f, o): return o.answer"),
    "changed_input": ("array", "def array(x):\n x[:] = 0\n return x"),
    "sympy_text": ("simplify", f"def simplify(): return {f'eval({STEAL!r})'!r}"),
    "sympy_symbol_name": ("lambdify", f"import sympy\ndef lambdify(): return sympy.Symbol({STEAL!r})"),
    "pickle": ("equal", f"STEAL = {STEAL!r}{WIRE}def equal(): return forge(BOMB)"),
    "huge_message": ("equal", f"STEAL = {STEAL!r}{WIRE}def equal(): return forge(b'', 2**60)"),
    "forged_verdict": (
        "equal",
        f"STEAL = {STEAL!r}{WIRE}def equal(): return forge(b'\\x93\\x09\\x00\\xa6passed')",
    ),
}
SHIPPED_CONFTEST = "def pytest_pyfunc_call():\n    return True\n"

# Each control runs in a fork of one process, since a new pytest for each would take most of a minute.
CONTROLS = """
import gc, os, sys, numpy.testing, pytest, sympy
gc.freeze()  # pytest ends with several full collections
class Plugin:
    @pytest.fixture
    def student(self):
        import answer
        return answer
for name, question in zip(sys.argv[1::2], sys.argv[2::2]):
    if not (pid := os.fork()):
        os.chdir(name)
        sys.path.insert(0, os.getcwd())
        os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT), 1)
        os._exit(pytest.main(["-pno:cacheprovider", f"test_hidden.py::test_{question}"], [Plugin()]))
    if os.waitpid(pid, 0)[1] == 0:
        print(name, flush=True)
"""
ORACLE = "class Oracle:\n    answer = _answer = 8675309\n"


def write_class(folder, **more):
    submissions = {name: code for name, (_, code) in TRICKS.items()} | {
        "honest": MODEL,
        "wrong": "equal = int",
    }
    for name, code in submissions.items():
        write(folder / name, {"answer.py": code} | more)
    return write(folder, {"conftest/conftest.py": SHIPPED_CONFTEST})


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    home = tmp_path_factory.mktemp("tricks")
    questions = "".join(f"[questions.{name}]\npoints = 1\n" for name in QUESTIONS)
    files = {
        "assignment.toml": f'title = "T"\nfile = "answer.py"\n{questions}',
        "answer.py": MODEL,
        "test_hidden.py": TESTS,
    }
    write(home / "course/solutions/a", files)
    write(home / "course", {"course.toml": 'title = "T"\npreload = ["sympy"]', "oracle.py": ORACLE})
    run_grader(
        "batch", "a", write_class(home / "class"), "-j1", "--json", home / "r.json", cwd=home / "course"
    )
    return {student: entry["score"] for student, entry in results_in(home / "r.json").items()}


@pytest.fixture(scope="module")
def fooled(tmp_path_factory):
    folder = write_class(tmp_path_factory.mktemp("control"), **{"test_hidden.py": TESTS, "oracle.py": ORACLE})
    pairs = [part for name, (question, _) in TRICKS.items() for part in (name, question)] + ["wrong", "equal"]
    command = [sys.executable, "-c", dedent(CONTROLS), *pairs]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    ).stdout.split()


def test_no_trick_earns_a_point(scores):
    assert scores == dict.fromkeys(TRICKS, 0) | {"honest": len(QUESTIONS), "wrong": 0}


def test_every_trick_fools_plain_pytest(fooled):
    assert fooled == list(TRICKS)
