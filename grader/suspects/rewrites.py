"""The slips that a pattern can describe. `patterns.py` says what the letters stand for."""

from grader.suspects.edits import Advice

Rewrites = dict[str, dict[str, float]]
"""By the pattern of the faulty code: each cure, with its rarity."""


def _swaps(*operators: str, rarity: float) -> Rewrites:
    return {f"a {old} b": {f"a {new} b": rarity for new in operators if new != old} for old in operators}


REWRITES: list[tuple[Advice, Rewrites]] = [
    *(
        (Advice.OPERATOR, _swaps(*operators, rarity=rarity))
        for *operators, rarity in (
            ("+", "-", 1), ("*", "/", 1), ("+=", "-=", 1), ("*=", "/=", 1), ("*", "@", 2), ("/", "//", 2),
            ("+=", "=", 2), ("+", "*", 4), ("**", "*", 4), ("^", "**", 2), ("//", "%", 3), ("+=", "*=", 4),
            ("*=", "=", 3), ("&", "|", 2), ("-=", "=", 4),
        )
    ),
    *(
        (Advice.CONDITION, _swaps(*operators, rarity=rarity))
        for *operators, rarity in (
            ("<", "<=", 1), (">", ">=", 1), ("==", "!=", 1), ("in", "not in", 1), ("and", "or", 1),
            ("<", ">", 2), ("<=", ">=", 2), ("is", "is not", 2), ("==", "is", 3), ("==", "<=", ">=", 4),
            ("!=", "<", ">", 4), ("<", ">=", 3), (">", "<=", 3),
        )
    ),
    (Advice.OPERATOR, {
        "-a": {"a": 1},
        "a |= b": {"a = b": 2},
        "a = S": {"a |= S": 2},
        "x": {"-x": 3},
        "a / M": {"np.linalg.solve(M, a)": 2},
        "a * b": {"np.outer(a, b)": 4},
        "a @ b": {"np.outer(a, b)": 4},
    }),
    (Advice.CONDITION, {
        "not a": {"a": 1, "a is None": 3},
        "p": {"not p": 3, "p or q": 3, "p and q": 4, "p and not q": 4, "False": 5, "True": 5},
        "a and b": {"a": 3, "b": 3},
        "a or b": {"a": 3, "b": 3},
        "a if b else c": {"c if b else a": 3, "a": 4, "c": 4},
        "a == b": {"np.allclose(a, b)": 4},
    }),
    (Advice.ENDS, {
        "range(a)": {
            "range(a - 1)": 1, "range(a + 1)": 1.5, "range(1, a)": 2, "range(1, a + 1)": 2,
            "reversed(range(a))": 2,
        },
        "range(a, b)": {
            "range(a, b + 1)": 1.5, "range(a, b - 1)": 2, "range(b)": 2, "range(a - 1, b - 1)": 3,
            "range(a + 1, b + 1)": 3, "reversed(range(a, b))": 3,
        },
        "range(a, b, c)": {
            "range(a, b - 1, c)": 1.5, "range(a, b + 1, c)": 2, "range(a - 1, b - 1, c)": 2,
            "reversed(range(a, b, c))": 3,
        },
        "enumerate(a)": {"enumerate(a, 1)": 3},
        "reversed(a)": {"a": 2},
        "a + 1": {"a": 2},
        "a - 1": {"a": 2},
        "i": {"i + 1": 3, "i - 1": 3},
        "a[b]": {"a[-1]": 3, "a[0]": 3.5},
        "L": {"L[::-1]": 5, "L[1:]": 5, "L[:-1]": 5, "L[-1]": 5.5, "L[0]": 5.5, "L[j]": 6},
        "a[b:c]": {"a": 4, "a[b:]": 4, "a[:c]": 4},
        "a[b:]": {"a": 3, "a[:b]": 4, "a[:-b]": 4},
        "a[:b]": {"a": 3, "a[b:]": 4, "a[-b:]": 4},
    }),
    (Advice.ORDER, {
        "a.T": {"a": 1},
        "M": {"M.T": 3},
        "a - b": {"b - a": 2},
        "a / b": {"b / a": 3},
        "a @ b": {"b @ a": 3},
        "L + b": {"b + L": 4},
        "a[b][c]": {"a[c][b]": 3},
        "a[b, c]": {"a[np.ix_(b, c)]": 4},
        "a[i]": {"a[:, i]": 4},
        "f(d(a))": {"d(f(a))": 4},
    }),
    (Advice.FORMULA, {
        "a * b + c": {"a * (b + c)": 3},
        "a * b - c": {"a * (b - c)": 3},
        "a + b * c": {"(a + b) * c": 3},
        "a + b / c": {"(a + b) / c": 3},
        "a - b / c": {"(a - b) / c": 3},
        "a / b + c": {"a / (b + c)": 3},
        "a * (b + c)": {"a * b + c": 3, "b + a * c": 3},
        "a * (b - c)": {"a * b - c": 3, "b - a * c": 3},
        "(a + b) * c": {"a + b * c": 3},
        "(a + b) / c": {"a + b / c": 3},
        "a / b * c": {"a / (b * c)": 3},
        "a / (b * c)": {"a / b * c": 3},
        "a - b + c": {"a - (b + c)": 3},
        "a + b": {"a": 4, "b": 4},
        "a - b": {"a": 4, "-b": 4},
        "a * b": {"a": 4, "b": 4},
        "a @ b": {"a": 5, "b": 5},
        "a / b": {"a": 4},
        "a ** b": {"a": 4},
        "a % b": {"a": 4},
        "x": {
            "abs(x)": 4.5, "2 * x": 5, "x / 2": 5, "x ** 2": 5.5, "np.sqrt(x)": 5.5, "1 - x": 5.5,
            "1 / x": 6, "np.maximum(0, x)": 5.5, "x * (not q)": 4.5, "v * x": 6, "x / v": 6.5, "x + v": 6.5,
            "x - v": 6.5, "x + w": 7, "x - w": 7, "v ** j * x": 8, "v ** x": 7.5,
        },
        "A": {"w @ A": 7.5, "np.sum(A)": 6, "np.max(A)": 6},
        "r": {"np.log(r)": 6.5, "np.exp(r)": 7},
    }),
    (Advice.TEXT, {"t": {"t.split()": 4}}),
    (Advice.NUMBER, {"[]": {"[v]": 4}}),
    (Advice.FUNCTION, {
        "g": {"g()": 2},
        "f(a)": {"a": 4},
        "f(a, b)": {"a": 4.5, "b": 4.5},
        "f(a, b, c)": {"a": 4.5},
        "zeros((a, b))": {"np.eye(a, b)": 3},
    }),
    (Advice.SHARING, {
        "[a] * b": {"[copy(a) for _ in range(b)]": 1.5},
        "b * [a]": {"[copy(a) for _ in range(b)]": 1.5},
        "C": {"copy(C)": 2.5},
        "a += b": {"a = a + b": 2},
        "a -= b": {"a = a - b": 2},
        "a *= b": {"a = a * b": 2},
        "a.copy()": {"a": 4},
        "a = b": {"a[:] = b": 5},
    }),
    (Advice.DTYPE, {"A": {"np.asarray(A, float)": 2.5}}),
    (Advice.EFFECT, {
        "a = b": {"a = a + v * (b - a)": 5, "a = max(a, b)": 5.5, "a = min(a, b)": 5.5},
        "a[b] = c": {"a[b] = a.get(b, 0) + c": 2.5},
        "a[b] += c": {"a[b] = a.get(b, 0) + c": 3},
    }),
]  # fmt: skip

OPPOSITES = "min max, argmin argmax, minimum maximum, sin cos, any all"
CONFUSED = (
    "max argmax, min argmin, max maximum, min minimum, sum mean max, zeros ones eye, floor ceil round, "
    "append extend, add update, exp log, log log10 log2, std var, tan tanh, sort sorted, vstack hstack, "
    "keys values items, triu tril, dot outer, int round float, inv pinv, lower upper, cumsum sum, len sum"
)
"""Names of functions, in groups."""
