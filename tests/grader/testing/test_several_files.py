"""An assignment with several answer files: each is the student's own, from the handout to the grade."""

import json
import shutil
import zipfile
from textwrap import dedent

import pytest
from courses import results_in, run_grader, write
from messages import mentions

from grader.authoring.build import build, student_files
from grader.authoring.leaks import find_leaks
from grader.authoring.mutants import mutants
from grader.authoring.plain_pytest import plain_verdicts
from grader.course.config import find_course
from grader.course.mistakes import KnownMistakes
from grader.course.stubs import stubs_of
from grader.errors import GraderError, UnreadableError
from grader.results.gradebook.suite_version import SuiteVersion
from grader.submissions.files import ListedFile, gather, read_submission
from grader.submissions.live import live_submission
from grader.submissions.model import Answer
from grader.verdicts import Verdict
from grader.workers.jobs import Job, Task
from grader.workers.pool import Worker
from grader.workers.workspace import is_untouched

CART = """\
from .prices import vat


def total(prices):
    # BEGIN SOLUTION
    return sum(price + vat(price) for price in prices)
    # END SOLUTION
"""
PRICES = """\
class Negative(ValueError):
    pass


def vat(price):
    # BEGIN SOLUTION
    if price < 0:
        raise Negative(f"a price cannot be {price}")
    return price / 4
    # END SOLUTION
"""
TESTS = """
    from unittest import mock

    import pytest
    from grader import lend
    from shop import cart, prices
    from shop.prices import Negative, vat

    def test_vat(): assert vat(8) == 2 and prices.vat(4) == 1

    def test_vat_refuses():
        with pytest.raises(Negative):
            vat(-1)

    def test_total_alone(): assert cart.total([4, 8]) == 15

    def test_total_lent():
        lend(prices, vat=lambda price: price / 4)
        assert cart.total([4]) == 5

    def test_total_by_fixture(student): assert student.total([4]) == 4 + vat(4) == 5

    def test_total_patched():
        with mock.patch("shop.prices.vat", return_value=7) as fake:
            assert prices.vat(1) == 7 and fake.call_count == 1
        assert cart.total([]) == 0 and prices.vat(4) == 1
"""
MISTAKES = """
    from grader import mistake
    from shop.cart import total
    from shop.prices import vat

    @mistake("vat", replaces="vat", hint="The rate is a quarter.")
    def doubled(price): return 2 * vat(price)

    @mistake("total", replaces="shop.cart.total", hint="One is left out.")
    def short(prices): return total(prices[1:])
"""
SETTINGS = """
    title = "Shop"
    file = {}
    timeout = {}
    [questions.vat]
    points = 1
    tests = ["*::test_vat*"]
    [questions.total]
    points = 4
    tests = ["*::test_total*"]
"""
RIGHT = {"shop/cart.py": CART, "shop/prices.py": PRICES}
WRONG_PRICES = PRICES.replace("price / 4", "price / 2")


def shop_in(folder, files=tuple(RIGHT), timeout=10, **changes):
    own = {
        **RIGHT,
        "assignment.toml": SETTINGS.format(json.dumps(files), timeout),
        "README.md": "# Shop\n",
        "shop/__init__.py": "from .cart import total\n",
        "test_public.py": TESTS,
        "mistakes.py": MISTAKES,
    }
    write(folder / "solutions/store", own | changes)
    return find_course(write(folder, {"course.toml": 'title = "t"\nseed = 1\n'})).assignment("store")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return shop_in(tmp_path_factory.mktemp("shop"), timeout=1)


@pytest.fixture(scope="module")
def worker(shop):
    with Worker(Job(shop, foreign=True, confined=True)) as worker:
        yield worker


def found(assignment, files):
    listing = {name: ListedFile(len(text), text.encode) for name, text in files.items()}
    return gather(assignment, "ada", listing, "The upload").answers


def run(worker, files):
    (answer,) = found(worker.job.assignment, files)
    return worker.run(Task(answer))


def passed(evaluation):
    return {r.case.id.partition("::test_")[2] for r in evaluation.results if r.passed}


def test_the_students_second_file_is_graded(worker):
    assert len(passed(run(worker, RIGHT))) == 6
    wrong = run(worker, RIGHT | {"shop/prices.py": WRONG_PRICES})
    assert passed(wrong) == {"vat_refuses", "total_lent"}
    assert wrong.mistakes == {"vat": ("The rate is a quarter.",)}


def test_a_lent_helper_is_used_however_the_student_imports_it(worker):
    cart = "from shop import prices as p\ndef total(xs): return sum(x + p.vat(x) for x in xs)"
    assert "total_lent" in passed(run(worker, {"shop/cart.py": cart, "shop/prices.py": WRONG_PRICES}))


def test_a_missing_file_is_named_and_not_filled_in(worker):
    evaluation = run(worker, {"shop/cart.py": CART})
    assert not passed(evaluation)
    assert mentions(evaluation.notes[0], "shop/prices.py", "empty")
    assert "shop/prices.py" in evaluation.flags[0] and "shop/prices.py" in evaluation.results[0].kind


@pytest.mark.parametrize("broken", ["1 / 0", "while True: pass", "def other(:\n    pass"])
def test_a_broken_statement_in_the_second_file_costs_nothing_else(worker, broken):
    evaluation = run(worker, RIGHT | {"shop/prices.py": f"{broken}\n{PRICES}"})
    assert len(passed(evaluation)) == 6
    assert [note.partition(":")[0] for note in evaluation.notes] == ["shop/prices.py, line 1"]


def test_a_statement_that_hangs_after_an_import_is_the_one_left_out(worker):
    cart = f"if True:\n    import shop.prices\n    while True: pass\n{CART}"
    evaluation = run(worker, RIGHT | {"shop/cart.py": cart})
    assert len(passed(evaluation)) == 6 and evaluation.notes[0].startswith("shop/cart.py, line 1:")


def test_files_may_import_each_other_and_repeat_a_name(worker):
    cart = f"RATE = 4\ndef helper(): pass\n{CART}"
    prices = "from shop.cart import RATE\ndef helper(): pass\n" + PRICES.replace("/ 4", "/ RATE")
    evaluation = run(worker, {"shop/cart.py": cart, "shop/prices.py": prices})
    assert len(passed(evaluation)) == 6 and not evaluation.notes


def test_feedback_points_into_the_second_file(worker, shop):
    first = run(worker, RIGHT | {"shop/prices.py": stubs_of(shop)["shop/prices.py"]}).results[0]
    assert (first.verdict, first.place.source) == (Verdict.NOT_STARTED, "shop/prices.py")


def test_a_notebook_stands_for_the_first_file(worker, shop):
    notebook = json.loads(student_files(shop)["cart.ipynb"])
    notebook["cells"].append({"cell_type": "code", "source": CART})
    files = stubs_of(shop) | {"cart.ipynb": json.dumps(notebook), "shop/prices.py": PRICES}
    evaluation = run(worker, {f"shop/{name}": text for name, text in files.items()})  # in a folder so named
    assert evaluation.answer == "cart.ipynb" and len(passed(evaluation)) == 6


def test_a_check_cell_reads_the_saved_second_file(worker, shop):
    write(shop.workspace, stubs_of(shop) | {"shop/prices.py": PRICES})
    namespace = {"__name__": "__main__"}
    exec("def total(prices): return 1.25 * sum(prices)", namespace)
    (answer,) = live_submission(shop, namespace, "").answers
    assert len(passed(worker.run(Task(answer)))) == 6


def test_forbid_watches_the_second_file(tmp_path):
    settings = SETTINGS.format(json.dumps(list(RIGHT)), 10).replace("points", 'forbid = ["abs"]\n    points')
    with Worker(Job(shop_in(tmp_path, **{"assignment.toml": settings}))) as worker:
        for prices in (PRICES.replace("price / 4", "abs(price) / 4"), f"{PRICES}vat = abs\n"):
            evaluation = run(worker, RIGHT | {"shop/prices.py": prices})
            first = evaluation.results[0]
            assert "abs" in first.kind and first.place.source == "shop/prices.py"


def test_the_package_itself_may_be_an_answer_file(tmp_path):
    package = (
        "from .cart import total\ndef name():\n    # BEGIN SOLUTION\n    return 'x'\n    # END SOLUTION\n"
    )
    tests = dedent(TESTS) + "import shop\ndef test_total_named(): assert shop.name() == 'x'\n"
    changes = {"shop/__init__.py": package, "test_public.py": tests}
    with Worker(Job(shop_in(tmp_path, ("shop/__init__.py", *RIGHT), **changes))) as worker:
        assert "total_named" in passed(run(worker, RIGHT | {"shop/__init__.py": package}))
        assert len(passed(run(worker, RIGHT | {"shop/__init__.py": package.replace("'x'", "'y'")}))) == 6


@pytest.mark.parametrize(
    "names",
    [
        ("shop/cart.py", "shop/prices.py"),
        ("cart.py", "prices.py"),
        ("cart-1.py", "Prices (2).py.txt"),
        ("course/assignments/store/shop/cart.py", "course/assignments/store/shop/prices.py"),
        ("shop/mine.py", "shop/prices.py"),
    ],
)
def test_the_files_are_found_as_people_hand_them_in(shop, names):
    (answer,) = found(shop, dict(zip(names, RIGHT.values(), strict=True)))
    assert answer.sources == Answer.of_files(RIGHT).sources and not answer.files


def test_a_stub_gives_way_to_work_and_two_versions_are_refused(shop):
    stubs = stubs_of(shop)
    (answer,) = found(shop, stubs | {"shop/prices (1).py": PRICES})
    assert answer.sources[1].text == PRICES and not answer.files
    (answer,) = found(shop, {f"a/{n}": t for n, t in stubs.items()} | stubs | {"shop/prices.py": PRICES})
    assert answer.sources[1].text == PRICES
    for more in ({"shop/prices-1.py": WRONG_PRICES}, {"old/cart.py": CART, "old/prices.py": WRONG_PRICES}):
        with pytest.raises(UnreadableError, match="several answers"):
            found(shop, RIGHT | more)


def test_the_second_file_is_never_taken_for_the_first(shop, tmp_path):
    write(tmp_path, {"prices.py": PRICES + CART})
    for path in (tmp_path, tmp_path / "prices.py"):
        with pytest.raises(UnreadableError):
            read_submission(shop, path)


@pytest.mark.parametrize(
    "files", [[], ["a.py", "a.py"], ["shop.py", "shop/cart.py"], ["a.py", "../b.py"], ["a.py", "b.txt"]]
)
def test_a_bad_list_of_files_is_refused(tmp_path, files):
    with pytest.raises(GraderError, match="`file`"):
        shop_in(tmp_path, files)


def test_the_authors_checks_cover_the_second_file(shop):
    assert {mutant.file for mutant in mutants(shop)} == set(RIGHT)
    assert any(
        "shop/prices.py" in leak
        for leak in find_leaks(shop.course, {"x.txt": PRICES.replace("SOL", "").encode()})
    )
    known = KnownMistakes(shop)
    cases = ["test_public.py::test_vat", "test_public.py::test_vat_refuses"]
    assert list(plain_verdicts(shop, known.sources(known.all[0]), cases).values()) == [False, True]


def test_results_go_stale_with_the_list_of_files(tmp_path):
    before = SuiteVersion(shop_in(tmp_path)).parts
    assert "`file`" in SuiteVersion(shop_in(tmp_path, list(RIGHT)[:1])).changes_since(before)


def test_work_in_the_second_file_alone_counts(tmp_path):
    shop = shop_in(tmp_path)
    build(shop.course)
    assert is_untouched(shop)
    write(shop.workspace, {"shop/prices.py": PRICES})
    assert not is_untouched(shop)


def test_from_the_handout_to_the_gradebook(tmp_path):
    shop_in(course := tmp_path / "course")
    run_grader("handout", handout := tmp_path / "handout", cwd=course)
    workspace = handout / "assignments/store"
    assert "price / 4" not in (workspace / "shop/prices.py").read_text()
    prices = "from . import rates\n" + PRICES.replace("/ 4", "/ rates.PARTS")
    write(workspace, RIGHT | {"shop/prices.py": prices, "shop/rates.py": "PARTS = 4"})
    run_grader("submit", "store", "--out", packed := tmp_path / "ada.zip", cwd=handout)
    with zipfile.ZipFile(packed) as archive:
        assert set(archive.namelist()) == {*RIGHT, "shop/rates.py"}
    write(work := tmp_path / "class", {"bob/cart.py": CART, "bob/prices.py": WRONG_PRICES})
    shutil.copy(packed, work)
    run_grader("batch", "store", work, "--jobs", 1, "--json", scores := tmp_path / "out.json", cwd=course)
    assert {name: result["score"] for name, result in results_in(scores).items()} == {"ada": 5, "bob": 1.5}
