from itertools import combinations, product

import numpy as np
from games import dominant_action, indifferent_mix, is_nash, price_war, solve_zero_sum
from scipy.optimize import linprog

from grader import mistake


@mistake(
    "best_response", replaces="best_responses", hint="You return one best response. Return all that tie."
)
def only_the_first(U, q):
    return [int(np.argmax(U @ q))]


@mistake(
    "best_response",
    replaces="best_responses",
    hint="You compare payoffs exactly, so rounding breaks ties. Allow a difference of TOLERANCE.",
)
def exact_comparison(U, q):
    payoffs = U @ q
    return [a for a, payoff in enumerate(payoffs) if payoff == payoffs.max()]


@mistake(
    "best_response", replaces="best_responses", hint="You minimise. These are payoffs, not costs: maximise."
)
def minimises(U, q):
    payoffs = U @ q
    return [a for a, payoff in enumerate(payoffs) if payoff <= payoffs.min() + 1e-9]


@mistake(
    "dominance",
    replaces="price_war",
    hint="Your matrices hold integers, which cuts off the halves at equal prices. Use floats, and / for //.",
)
def whole_takings(row_prices, column_prices, customers):
    return np.array(price_war(row_prices, column_prices, customers)).astype(row_prices.dtype)


@mistake(
    "dominance",
    replaces="price_war",
    hint="Your B is A transposed. That holds only if both shops have the same list of prices.",
)
def assumes_symmetry(row_prices, column_prices, customers):
    A, _ = price_war(row_prices, column_prices, customers)
    return A, A.T


@mistake(
    "dominance",
    replaces="price_war",
    hint="Your B has a row for each of the column shop's prices. B is indexed [row, column], like A.",
)
def b_transposed(row_prices, column_prices, customers):
    A, B = price_war(row_prices, column_prices, customers)
    return A, B.T


@mistake(
    "dominance",
    replaces="dominant_action",
    hint="You accept an action that only ties in some column. It must pay strictly more in each.",
)
def weakly_dominant(U):
    return next((a for a in range(len(U)) if (U[a] >= U).all()), None)


@mistake(
    "dominance",
    replaces="dominant_action",
    hint="You never find a dominant action. Do you compare a row with itself, which it cannot beat?",
)
def compared_with_itself(U):
    a = dominant_action(U)
    return a if a is not None and (U[a] > U).all() else None


@mistake(
    "nash",
    replaces="pure_equilibria",
    hint="You lose equilibria with ties, as `argmax` does. A deviation that pays the same is no gain.",
)
def argmax_only(A, B):
    return [(i, j) for i, j in np.ndindex(A.shape) if i == A[:, j].argmax() and j == B[i].argmax()]


@mistake(
    "nash",
    replaces="pure_equilibria",
    hint="Your players deviate along the wrong axes. The row player changes the row, and stays in column j.",
)
def axes_swapped(A, B):
    return [(i, j) for i, j in np.ndindex(A.shape) if A[i, j] == A[i].max() and B[i, j] == B[:, j].max()]


@mistake(
    "nash",
    replaces="pure_equilibria",
    hint="Your column player looks down a column of B. They choose the column, so look along row i.",
)
def column_player_changes_row(A, B):
    return [(i, j) for i, j in np.ndindex(A.shape) if A[i, j] == A[:, j].max() and B[i, j] == B[:, j].max()]


@mistake("nash", replaces="is_nash", hint="You check only the row player. The column player may deviate too.")
def row_player_only(A, B, x, y):
    return bool((A @ y).max() - x @ A @ y <= 1e-9)


def search(A, B, mixes, accept, smallest=1):
    m, n = A.shape
    for k in range(smallest, min(m, n) + 1):
        for rows, columns in product(combinations(range(m), k), combinations(range(n), k)):
            x, y, cells = np.zeros(m), np.zeros(n), np.ix_(rows, columns)
            try:
                x[list(rows)], y[list(columns)] = mixes(A[cells], B[cells])
            except np.linalg.LinAlgError:
                continue
            if accept(x, y):
                return x, y
    return None


def valid(A, B):
    return lambda x, y: min(x.min(), y.min()) >= 0 and is_nash(A, B, x, y)


def right_mixes(A, B):
    return indifferent_mix(B.T), indifferent_mix(A)


@mistake(
    "mixed",
    replaces="find_equilibrium",
    hint="You find only pure equilibria. Does x come from the other's payoffs, B transposed, and y from A?",
)
def own_payoffs(A, B):
    return search(A, B, lambda A, B: (indifferent_mix(A), indifferent_mix(B.T)), valid(A, B))


@mistake(
    "mixed",
    replaces="find_equilibrium",
    hint="You return the first candidate, although an action outside its supports may pay more. Check it.",
)
def unchecked(A, B):
    return search(A, B, right_mixes, lambda x, y: min(x.min(), y.min()) >= 0)


@mistake(
    "mixed",
    replaces="find_equilibrium",
    hint="You miss pure equilibria. Start with supports of one action.",
)
def no_pure_equilibria(A, B):
    return search(A, B, right_mixes, valid(A, B), smallest=2)


@mistake(
    "mixed",
    replaces="indifferent_mix",
    hint="You equalise the entries of q @ U. It is the rows of U that must pay the same: U @ q.",
)
def transposed(U):
    return indifferent_mix(U.T)


@mistake(
    "fine",
    replaces="predict_fine",
    hint="If fewer drivers cheated, patrols would not pay and would stop. Would drivers then keep paying?",
)
def only_drivers_react(cheating, patrolling, factor):
    return cheating / factor, patrolling


@mistake(
    "fine",
    replaces="predict_fine",
    hint="With fewer cheats the warden would rather stay in. Have the warden's own payoffs changed?",
)
def both_react(cheating, patrolling, factor):
    return cheating / factor, patrolling / factor


@mistake(
    "fine",
    replaces="predict_fine",
    hint="With as many patrols and a higher fine, every driver would rather pay. Something must change.",
)
def nobody_reacts(cheating, patrolling, factor):
    return cheating, patrolling


@mistake(
    "truce",
    replaces="truce_strategy",
    hint="Tit for tat never forgives, so each slip starts a feud. All four outcomes become equally common.",
)
def tit_for_tat(T, R, P, S, noise):
    return [1, 0, 1, 0]


@mistake(
    "truce",
    replaces="truce_strategy",
    hint="You always cooperate after DD, so a constant defector earns T every other round. That can beat R.",
)
def win_stay_lose_shift(T, R, P, S, noise):
    return [1, 0, 0, 1]


@mistake(
    "truce",
    replaces="truce_strategy",
    hint="You forgive one defection in three, whatever it pays. The more it pays, the less you may forgive.",
)
def fixed_generosity(T, R, P, S, noise):
    return [1, 1 / 3, 1, 1 / 3]


@mistake(
    "zero_sum",
    replaces="solve_zero_sum",
    hint="Your value has the wrong sign: `linprog` minimised -v, so its `fun` is minus the value.",
)
def value_negated(A):
    v, x, y = solve_zero_sum(A)
    return -v, x, y


@mistake(
    "zero_sum",
    replaces="solve_zero_sum",
    hint="Your column player tries to win A. They pay it: their own matrix is minus A transposed.",
)
def column_maximises(A):
    v, x, _ = solve_zero_sum(A)
    return v, x, solve_zero_sum(A.T)[1]


@mistake(
    "zero_sum",
    replaces="solve_zero_sum",
    hint="Your program has no solution when a value is negative: `linprog` keeps v ≥ 0 without `bounds`.",
)
def default_bounds(A):
    def maximin(U):
        m, n = U.shape
        inequalities = np.column_stack([-U.T, np.ones(n)])
        z = linprog([0] * m + [-1], inequalities, np.zeros(n), [[1] * m + [0]], [1]).x
        return z[-1], z[:-1]

    return *maximin(A), maximin(-A.T)[1]


def best_option(game, state, maximising, next_maximising):
    if game.is_terminal(state):
        return game.payoff(state), None
    options = []
    for a in game.actions(state):
        child = game.next_state(state, a)
        options.append((best_option(game, child, next_maximising(maximising), next_maximising)[0], a))
    return (max if maximising else min)(options, key=lambda option: option[0])


@mistake(
    "minimax", replaces="minimax", hint="Both your players maximise. Player 1 minimises player 0's payoff."
)
def both_maximise(game, state):
    return best_option(game, state, True, lambda maximising: True)


@mistake(
    "minimax",
    replaces="minimax",
    hint="You assume that the turns alternate. Ask `game.player(state)` in every state.",
)
def alternating(game, state):
    maximising = not game.is_terminal(state) and game.player(state) == 0
    return best_option(game, state, maximising, lambda maximising: not maximising)


def pruned(game, state, alpha, beta, cut, start):
    if game.is_terminal(state):
        return game.payoff(state)
    maximising = game.player(state) == 0
    best = start(maximising)
    for a in game.actions(state):
        value = pruned(game, game.next_state(state, a), alpha, beta, cut, start)
        best = max(best, value) if maximising else min(best, value)
        alpha, beta = (max(alpha, best), beta) if maximising else (alpha, min(beta, best))
        if cut(alpha, beta):
            break
    return best


@mistake(
    "alpha_beta",
    replaces="alpha_beta",
    hint="Your best value so far starts at 0, as if a player could always settle for 0. Start at -∞ or +∞.",
)
def starts_at_zero(game, state, alpha=-np.inf, beta=np.inf):
    return pruned(game, state, alpha, beta, lambda alpha, beta: alpha >= beta, lambda maximising: 0)


@mistake(
    "alpha_beta",
    replaces="alpha_beta",
    hint="You stop after the first action: your test is the wrong way round. Cut when α ≥ β.",
)
def cut_reversed(game, state, alpha=-np.inf, beta=np.inf):
    return pruned(
        game, state, alpha, beta, lambda alpha, beta: alpha <= beta, lambda up: -np.inf if up else np.inf
    )


@mistake(
    "alpha_beta",
    replaces="alpha_beta",
    hint="Your value is right, but you search the whole tree. Do you pass α and β down, and stop when α ≥ β?",
)
def never_prunes(game, state, alpha=-np.inf, beta=np.inf):
    return pruned(game, state, alpha, beta, lambda alpha, beta: False, lambda up: -np.inf if up else np.inf)
