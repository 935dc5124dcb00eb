"""Games and equilibria: best responses, Nash equilibria, zero-sum games and game trees."""

from collections.abc import Hashable
from itertools import combinations, product

import numpy as np
from scipy.optimize import linprog

from irlc.models.games import TurnBasedGame

TOLERANCE = 1e-9

# %% best_response


def best_responses(U: np.ndarray, q: np.ndarray) -> list[int]:
    """All actions whose expected payoff is within TOLERANCE of the highest.

    `U[a, b]` is your payoff for your action a against the other's action b, which has probability `q[b]`.
    """
    # BEGIN SOLUTION
    payoffs = U @ q
    return [a for a, payoff in enumerate(payoffs) if payoff >= payoffs.max() - TOLERANCE]
    # END SOLUTION


# %% dominance


def price_war(
    row_prices: np.ndarray, column_prices: np.ndarray, customers: int
) -> tuple[np.ndarray, np.ndarray]:
    """The shops' takings (A, B). The cheaper shop gets all customers. At equal prices each gets half."""
    # BEGIN SOLUTION
    p, q = np.meshgrid(row_prices, column_prices, indexing="ij")
    row_share = (p < q) + (p == q) / 2
    return customers * row_share * p, customers * (1 - row_share) * q
    # END SOLUTION


def dominant_action(U: np.ndarray) -> int | None:
    """The row of U that pays strictly more than every other row in every column, or None if there is none."""
    # BEGIN SOLUTION
    for a in range(len(U)):
        if all((U[a] > U[other]).all() for other in range(len(U)) if other != a):
            return a
    return None
    # END SOLUTION


if __name__ == "__main__":
    prices = np.array([4, 3])
    A, B = price_war(prices, prices, customers=5)
    i, j = dominant_action(A), dominant_action(B.T)
    print(f"The dominant prices are {prices[i]} and {prices[j]}, and the shops take {A[i][j]} and {B[i][j]}.")
    print(f"At the price {prices[0]} they would take {A[0][0]} and {B[0][0]}.")

# %% nash


def pure_equilibria(A: np.ndarray, B: np.ndarray) -> list[tuple[int, int]]:
    """All pairs (row, column) from which neither player gains by deviating alone."""
    # BEGIN SOLUTION
    return [(i, j) for i, j in np.ndindex(A.shape) if A[i, j] == A[:, j].max() and B[i, j] == B[i].max()]
    # END SOLUTION


def is_nash(A: np.ndarray, B: np.ndarray, x: np.ndarray, y: np.ndarray) -> bool:
    """Whether neither player gains more than TOLERANCE by deviating alone from the mixed strategies x, y."""
    # BEGIN SOLUTION
    row_gain = (A @ y).max() - x @ A @ y
    column_gain = (x @ B).max() - x @ B @ y
    return bool(max(row_gain, column_gain) <= TOLERANCE)
    # END SOLUTION


# %% mixed


def indifferent_mix(U: np.ndarray) -> np.ndarray:
    """The q that adds up to 1 and makes all entries of U @ q equal, for a square U. It may be negative.

    If there is no single such q, this may raise `np.linalg.LinAlgError`, as `np.linalg.solve` does.
    """
    # BEGIN SOLUTION
    k = len(U)
    equations = np.vstack([U[1:] - U[0], np.ones(k)])
    return np.linalg.solve(equations, np.eye(k)[-1])
    # END SOLUTION


def find_equilibrium(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Any Nash equilibrium (x, y) of a nondegenerate game, with one probability for every action."""
    # BEGIN SOLUTION
    m, n = A.shape
    for k in range(1, min(m, n) + 1):
        for rows, columns in product(combinations(range(m), k), combinations(range(n), k)):
            x, y, cells = np.zeros(m), np.zeros(n), np.ix_(rows, columns)
            try:
                x[list(rows)], y[list(columns)] = indifferent_mix(B[cells].T), indifferent_mix(A[cells])
            except np.linalg.LinAlgError:
                continue
            if x.min() >= 0 and y.min() >= 0 and is_nash(A, B, x, y):
                return x, y
    raise ValueError("The game is degenerate.")
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.games import plot_action_payoffs

    # A driver pays for parking or does not; a warden stays in or patrols.
    A, B = np.array([[-2, -2], [0, -10]]), np.array([[0, -1], [-2, 1]])
    x, y = find_equilibrium(A, B)
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
    plot_action_payoffs(A, ["pay", "do not pay"], "Probability that the warden patrols", y[1], left)
    plot_action_payoffs(B.T, ["stay in", "patrol"], "Probability that the driver does not pay", x[1], right)
    plt.show()

# %% fine


def predict_fine(cheating: float, patrolling: float, factor: float) -> tuple[float, float]:
    """The probabilities of not paying and of patrolling, once the fine is `factor` times as high."""
    # BEGIN SOLUTION
    return cheating, patrolling / factor
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.games import plot_action_payoffs

    # The fine is now 20. Each player is indifferent where their two lines cross.
    A, B = np.array([[-2, -2], [0, -20]]), np.array([[0, -1], [-2, 1]])
    cheating, patrolling = predict_fine(cheating=0.25, patrolling=0.2, factor=2)
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
    plot_action_payoffs(A, ["pay", "do not pay"], "Probability of a patrol", patrolling, left, "you predict")
    plot_action_payoffs(
        B.T, ["stay in", "patrol"], "Probability of not paying", cheating, right, "you predict"
    )
    plt.show()

# %% truce


def truce_strategy(T: float, R: float, P: float, S: float, noise: float) -> list[float]:
    """Your probabilities of cooperating after the outcomes CC, CD, DC and DD, with your own move first."""
    # BEGIN SOLUTION
    # Tit for tat that forgives with probability g. A constant defector then earns gT + (1 - g)P, so g must
    # stay below (R - P) / (T - P). Slips lower what peace pays, hence the margin.
    g = 0.9 * (R - P) / (T - P)
    return [1, g, 1, g]
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.matches import animate_matches
    from irlc.problems.memory_one import judge_truce, sample_match

    dilemma, noise = (4, 2, 0, -2), 0.02
    yours, tit_for_tat = truce_strategy(*dilemma, noise), [1, 0, 1, 0]
    truce = judge_truce(yours, *dilemma, noise)
    print(f"Peace: {truce.peace:.1%}. The best reply is {truce.best_reply}, and gains {truce.gain:.1%}.")
    pairs = {
        "You against yourself": (yours, yours),
        "You (above) against a constant defector": (yours, [0, 0, 0, 0]),
        "Tit for tat against itself": (tit_for_tat, tit_for_tat),
    }
    matches = {
        name: sample_match(*pair, noise, 150, np.random.default_rng(1)) for name, pair in pairs.items()
    }
    play(animate_matches(matches), "truce")

# %% zero_sum


def solve_zero_sum(A: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The value v and optimal strategies x and y, when the column player pays A[i, j] to the row player."""

    # BEGIN SOLUTION
    def maximin(U: np.ndarray) -> tuple[float, np.ndarray]:
        m, n = U.shape
        z = linprog(
            c=np.append(np.zeros(m), -1),
            A_ub=np.column_stack([-U.T, np.ones(n)]),
            b_ub=np.zeros(n),
            A_eq=[np.append(np.ones(m), 0)],
            b_eq=[1],
            bounds=[(0, None)] * m + [(None, None)],
        ).x
        return z[-1], z[:-1]

    v, x = maximin(A)
    _, y = maximin(-A.T)
    return v, x, y
    # END SOLUTION


if __name__ == "__main__":
    v, x, y = solve_zero_sum(np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]]))
    print("If rock wins double against scissors, play rock, paper and scissors with", np.round(x, 3))

# %% minimax


def minimax(game: TurnBasedGame, state: Hashable) -> tuple[float, Hashable]:
    """The state's value to player 0, and a best action for the player to move (None if the game is over)."""
    # BEGIN SOLUTION
    if game.is_terminal(state):
        return game.payoff(state), None
    options = [(minimax(game, game.next_state(state, a))[0], a) for a in game.actions(state)]
    best = max if game.player(state) == 0 else min
    return best(options, key=lambda option: option[0])
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.tic_tac_toe import animate_games, random_player
    from irlc.problems.turn_games import TicTacToe

    # X moves at random, and your minimax is O.
    x = random_player(np.random.default_rng(0))
    play(animate_games(x, lambda board: minimax(TicTacToe(), board)[1]), "tic_tac_toe")

if __name__ == "__main__":
    from irlc.plots.tic_tac_toe import play_against
    from irlc.problems.turn_games import TicTacToe

    play_against(lambda board: minimax(TicTacToe(), board)[1])

# %% alpha_beta


def alpha_beta(game: TurnBasedGame, state: Hashable, alpha: float = -np.inf, beta: float = np.inf) -> float:
    """The state's value to player 0, if it lies between alpha and beta.

    Otherwise any number on the same side will do: at most alpha, or at least beta.
    """
    # BEGIN SOLUTION
    if game.is_terminal(state):
        return game.payoff(state)
    maximising = game.player(state) == 0
    for a in game.actions(state):
        value = alpha_beta(game, game.next_state(state, a), alpha, beta)
        if maximising:
            alpha = max(alpha, value)
        else:
            beta = min(beta, value)
        if alpha >= beta:
            break
    return alpha if maximising else beta
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.games import plot_board
    from irlc.problems.turn_games import TicTacToe

    game = TicTacToe()
    _, axes = plt.subplots(1, 3, figsize=(9, 3.6), layout="constrained")
    for ax, board in zip(axes, ["X........", ".X.......", "....X...."], strict=True):
        values = {cell: alpha_beta(game, game.next_state(board, cell)) for cell in game.actions(board)}
        plot_board(board, values, ax)
    plt.suptitle("Where should O reply?")
    plt.show()
