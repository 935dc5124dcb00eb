import ast
import random
import re

import pytest
from courses import ROOT
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from grader.reports.class_report.listings import Lister
from grader.similarity.lexing import lines_of
from grader.similarity.search import find_similar
from grader.similarity.winnowing import WINDOW, K, Stub, winnow
from grader.submissions.model import Source

STUB = '''\
def solve(table: list[list[float]], start: int, limit: float = 1e-9) -> tuple[list[float], int]:
    """Something to do."""
    rows = [[float(cell) / max(abs(other) for other in row) for cell in row] for row in table if any(row)]
    weights = {index: sum(cell**2 for cell in row) ** 0.5 for index, row in enumerate(rows) if index != start}
    order = sorted(weights, key=lambda index: (-weights[index], len(rows[index]), index))[: len(rows) // 2]
    raise NotImplementedError("TODO: solve")
'''
NAMES = ["first", "second", "third", "fourth", "fifth"]


def lines(seed, count=12):
    """Code that nobody with another seed writes."""
    rng = random.Random(seed)

    def term():
        return rng.choice(
            [rng.choice(NAMES), f"{rng.choice(NAMES)}[{rng.randrange(50)}]", rng.randrange(999)]
        )

    return [
        f"{rng.choice(NAMES)} = {term()} {rng.choice('+-*/')} ({term()} {rng.choice('+-*/')} {term()})"
        for _ in range(count)
    ]


def function(name, body):
    return f"\n\ndef {name}(first, second):\n" + "".join(f"    {line}\n" for line in body)


def solution(body):
    return STUB.replace('raise NotImplementedError("TODO: solve")', "\n    ".join(body))


def similar_sets(texts, others=20):
    texts = [*texts, *(solution(lines(1000 + seed)) for seed in range(others))]
    return find_similar([[Source("a.py", text)] for text in texts], STUB)


def members(texts, others=20):
    return [circle.members for circle in similar_sets(texts, others)]


def renamed(text):
    return re.sub("|".join([*NAMES, "rows", "weights", "table"]), lambda name: name[0][::-1], text)


ORIGINAL = solution(lines(1)) + function("helper", lines(2)) + function("other", lines(3))
DISGUISES = {
    "none": ORIGINAL,
    "new names": renamed(ORIGINAL),
    "comments": ORIGINAL.replace(")\n", ")  # it's mine\n\n"),
    "layout": ORIGINAL.replace(" (", " (\n        ").replace(" = ", "="),
    "a formatter": ast.unparse(ast.parse(ORIGINAL)),
    "another order": function("b", lines(3)) + function("a", lines(2)) + solution(lines(1)),
    "more code": ORIGINAL + function("more", lines(4, 100)),
    "a syntax error": "def broken(:\n  x = 'open\n" + ORIGINAL,
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguised_copy_is_found(disguise):
    (circle,) = similar_sets([ORIGINAL, DISGUISES[disguise]])
    assert circle.members == [0, 1]
    assert circle.matches[0].share > 0.9


def test_each_function_is_shown_beside_its_copy():
    copy = DISGUISES["another order"]
    passages = similar_sets([ORIGINAL, copy])[0].matches[0].passages
    shown = [
        [
            [text.split("\n")[n - 1].strip() for n in sorted(side.marked)]
            for text, side in zip((ORIGINAL, copy), pair, strict=True)
        ]
        for pair in passages
    ]
    assert [[side[-12:] for side in pair] for pair in shown] == [[lines(seed)] * 2 for seed in (1, 2, 3)]
    assert len(shown[0][0]) == 12  # the stub's lines above them are not marked


def test_a_long_shared_part_is_found_among_much_else():
    texts = [solution(lines(1, 20)) + function("own", lines(seed, 60)) for seed in (2, 3)]
    (circle,) = similar_sets(texts)
    assert circle.matches[0].share < 0.5


@pytest.mark.parametrize(
    "text",
    [
        "",
        STUB,
        renamed(STUB),
        ast.unparse(ast.parse(STUB)),
        solution(lines(1, 3)),
        STUB + 'from grader import check\ncheck("a", "b")\n' * 40,
        "".join(f"from module{n} import a, b.c{n} as d\n" for n in range(40)),
    ],
    ids=["empty", "stub", "renamed stub", "formatted stub", "short answer", "notebook", "imports"],
)
def test_what_is_given_or_short_is_no_lead(text):
    assert members([text, text]) == []


def test_a_short_answer_that_much_of_the_class_wrote_is_no_lead():
    for count in (10, 100):
        assert members([solution(lines(1, 10))] * count) == []


def usual(rng, functions=6, styles=3, length=5):
    """An honest answer in which each function is written in one of a few ways."""
    return "".join(function(f"f{n}", lines(50 * n + rng.randrange(styles), length)) for n in range(functions))


def padded(text, rng):
    """With new names, the functions in another order, and a needless statement in one."""
    first, *others = renamed(text).split("\n\ndef ")
    rng.shuffle(others)
    others[0] = others[0].replace(":\n", f":\n    unused = {rng.random()}\n", 1)
    return ast.unparse(ast.parse("\n\ndef ".join([first, *others])))


@pytest.mark.parametrize("count", [5, 30, 100])
def test_mass_copying_is_not_common_code(count):
    rng = random.Random(count)
    (copied,) = similar_sets([padded(ORIGINAL, rng) for _ in range(count)], others=100 - count)
    assert (copied.members, copied.is_mass_copy) == (list(range(count)), True)
    assert len(copied.matches) == count - 1
    assert all(len(match.passages) == 3 for match in copied.matches)


@pytest.mark.parametrize(("count", "further"), [(1, []), (2, []), (8, [list(range(30, 38))])])
def test_those_who_have_a_part_of_a_copied_answer_are_judged_without_its_copies(count, further):
    parts = [function(f"f{n}", lines(n, 6)) for n in range(8)]
    partial = ["".join(parts[:5]) + function("own", lines(100 + n, 18)) for n in range(count)]
    found = [each.members for each in similar_sets(["".join(parts)] * 30 + partial) if each.is_mass_copy]
    assert [[m for m in each if m >= 30] for each in found] == [[], *further]
    assert found[0] == list(range(30))


def test_copies_of_an_answer_whose_every_function_is_usual():
    rng = random.Random(1)
    honest = [usual(rng, functions=9) for _ in range(71)]
    assert members([padded(honest[0], rng) for _ in range(30)] + honest[1:], others=0) == [list(range(30))]


def test_edited_copies_of_an_answer_that_is_mostly_usual():
    rng = random.Random(2)
    source = usual(rng, functions=10, length=4) + function("own", lines(999, 6))
    statements = re.findall(r"(?m)^    .*", source)
    copies = [source.replace(rng.choice(statements), f"    first = {n}") for n in range(30)]
    assert members(copies + [usual(rng, 11, length=4) for _ in range(70)], others=0) == [list(range(30))]


def test_two_mass_copies_stay_apart():
    texts = [solution(lines(1, 30))] * 30 + [solution(lines(2, 30))] * 25
    assert members(texts, others=45) == [list(range(30)), list(range(30, 55))]


@pytest.mark.parametrize("count", [2, 30])
def test_a_copied_second_file_beside_work_of_their_own(count):
    seconds = [function("g", lines(1 if n < count else 500 + n, 25)) for n in range(60)]
    works = [[Source("a.py", solution(lines(100 + n, 40))), Source("b.py", b)] for n, b in enumerate(seconds)]
    (copied,) = find_similar(works, STUB)
    assert copied.members == list(range(count))
    assert {side.source.name for match in copied.matches for side in match.passages[0]} == {"b.py"}


@pytest.mark.parametrize(("size", "functions", "styles"), [(100, 3, 2), (100, 8, 2), (60, 8, 8), (12, 1, 3)])
def test_an_honest_class_that_writes_each_function_in_a_few_ways(size, functions, styles):
    rng = random.Random(size)
    assert members([usual(rng, functions, styles, length=6) for _ in range(size)], others=0) == []


def test_a_class_in_which_most_follow_the_lecture_in_most_functions():
    rng = random.Random(0)
    texts = [
        "".join(function(f"f{n}", lines(n if rng.random() < 0.85 else rng.random(), 6)) for n in range(4))
        for _ in range(100)
    ]
    assert max(map(texts.count, texts)) > 40
    assert members(texts, others=0) == []


def test_many_one_line_answers_are_not_a_long_one():
    assert members(["".join(function(f"f{n}", lines(n, 2)) for n in range(20))] * 50, others=0) == []


def test_references_are_matched_with_submissions_but_not_with_each_other_or_their_author():
    def found(**options):
        works = [[Source("a.py", solution(lines(seed, 20)))] for seed in (1, 2, 3, 4, 2, 9, 9)]
        return [circle.members for circle in find_similar(works[:4], STUB, works[4:], **options)]

    assert found() == [[1, 4]]
    assert found(same_author=lambda left, right: (left, right) == (1, 4)) == []


def test_each_of_a_mass_copy_is_shown_beside_the_reference():
    works = [[Source("a.py", text)] for text in [ORIGINAL] * 30]
    (copied,) = find_similar(works, STUB, [[Source("a.py", renamed(ORIGINAL))]])
    assert sorted((match.left, match.right) for match in copied.matches) == [(n, 30) for n in range(30)]


def test_a_circle_is_joined_by_as_few_matches_as_it_takes():
    (circle,) = similar_sets([ORIGINAL, renamed(ORIGINAL)] * 4, others=40)
    assert (circle.members, len(circle.matches)) == (list(range(8)), 7)


def test_the_more_students_share_an_answer_the_longer_it_must_be():
    answer = solution(lines(1, 8))
    assert members([answer] * 2, others=60) == [[0, 1]]
    assert members([answer] * 10, others=60) == []


def test_common_pieces_in_the_same_combination_are_no_lead():
    rng = random.Random(0)
    texts = [
        "".join(function(f"f{n}", lines(10 * n + rng.randrange(3), 4)) for n in range(5)) for _ in range(100)
    ]
    assert len(set(texts)) < len(texts)
    assert members(texts, others=0) == []


@pytest.mark.parametrize("texts", [[], [ORIGINAL], ["", ""]])
def test_a_class_with_nothing_to_compare(texts):
    assert members(texts, others=0) == []


def test_the_bundled_answers_are_unlike_each_other_and_like_their_copies():
    texts = [path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("solutions/*/mistakes.py"))]
    assert members([*texts, ast.unparse(ast.parse(texts[0]))], others=0) == [[0, len(texts)]]


def fingerprints(text):
    stub = Stub("")
    return set(winnow(stub.runs(stub.blocks([Source("", text)])).hashes).tolist())


def test_the_pattern_of_the_variables_counts_and_their_names_do_not():
    def pattern(names):
        return fingerprints(" + ".join(names))

    assert pattern("abababababab") == pattern("xyxyxyxyxyxy") != pattern("aabbaabbaabb")


WORDS = st.sampled_from(["a", "b", "c", "+", "-", "1", "2", "if", "len"])


@given(
    st.lists(WORDS, min_size=K + WINDOW - 1, max_size=30), st.lists(st.lists(WORDS), min_size=4, max_size=4)
)
def test_a_long_enough_run_always_leaves_a_common_fingerprint(common, around):
    left, right = (" ".join([*before, *common, *after]) for before, after in (around[:2], around[2:]))
    assert fingerprints(left) & fingerprints(right)


PIECES = [
    '"',
    "'",
    '"""',
    "'''",
    "\\",
    "\n",
    "#",
    "(",
    ")",
    "def ",
    "class",
    "x",
    " ",
    "<b>",
    "&",
    "1.0",
    "é",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_is_listed_as_it_is_and_can_be_compared(text):
    assert "\n".join(line for _, line in lines_of(text)) == text.rstrip()
    listing = Lister(STUB).listing(Source("", text))
    shown = [Markup(re.sub("</?i[^>]*>", "", line.html)).unescape() for line in listing.lines]
    assert "\n".join(shown) == text.rstrip()
    assert not any("<b>" in line.html for line in listing.lines)
    assert [line.number for line in listing.lines] == list(range(1, len(shown) + 1))
    assert members([text, text + "x"], others=0) in ([], [[0, 1]])


@pytest.mark.parametrize("piece", ['"', '"""x', "(", "\\", "a+", "'\\", "def f():\n"])
def test_the_largest_submissions_are_compared(piece):
    assert members([piece * (100_000 // len(piece)), ORIGINAL], others=0) == []


def test_long_stretches_of_the_stub_are_folded_but_not_the_heading_of_the_students_code():
    stub = "".join(f"a{n} = {n}\n" for n in range(10)) + "def f():\n    pass\n"
    listing = Lister(stub).listing(Source("", stub.replace("pass", "return 1")))
    stretches = [(folded, [line.number for line in own]) for folded, own in listing.stretches()]
    assert stretches == [(True, list(range(1, 11))), (False, [11]), (False, [12])]
