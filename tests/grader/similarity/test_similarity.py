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
    assert circle.matches[0].share > (0.5 if disguise == "a formatter" else 0.9)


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


def test_what_much_of_the_class_wrote_is_no_lead():
    assert members([solution(lines(1, 40))] * 10) == []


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
