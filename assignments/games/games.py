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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: best_responses")


# %% dominance


def price_war(
    row_prices: np.ndarray, column_prices: np.ndarray, customers: int
) -> tuple[np.ndarray, np.ndarray]:
    """The shops' takings (A, B). The cheaper shop gets all customers. At equal prices each gets half."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: price_war")


def dominant_action(U: np.ndarray) -> int | None:
    """The row of U that pays strictly more than every other row in every column, or None if there is none."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: dominant_action")


if __name__ == "__main__":
    prices = np.array([4, 3])
    A, B = price_war(prices, prices, customers=5)
    i, j = dominant_action(A), dominant_action(B.T)
    print(f"The dominant prices are {prices[i]} and {prices[j]}, and the shops take {A[i][j]} and {B[i][j]}.")
    print(f"At the price {prices[0]} they would take {A[0][0]} and {B[0][0]}.")

# %% nash


def pure_equilibria(A: np.ndarray, B: np.ndarray) -> list[tuple[int, int]]:
    """All pairs (row, column) from which neither player gains by deviating alone."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: pure_equilibria")


def is_nash(A: np.ndarray, B: np.ndarray, x: np.ndarray, y: np.ndarray) -> bool:
    """Whether neither player gains more than TOLERANCE by deviating alone from the mixed strategies x, y."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: is_nash")


# %% mixed


def indifferent_mix(U: np.ndarray) -> np.ndarray:
    """The q that adds up to 1 and makes all entries of U @ q equal, for a square U. It may be negative.

    If there is no single such q, this may raise `np.linalg.LinAlgError`, as `np.linalg.solve` does.
    """
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: indifferent_mix")


def find_equilibrium(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Any Nash equilibrium (x, y) of a nondegenerate game, with one probability for every action."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: find_equilibrium")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: predict_fine")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: truce_strategy")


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

    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: solve_zero_sum")


if __name__ == "__main__":
    v, x, y = solve_zero_sum(np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]]))
    print("If rock wins double against scissors, play rock, paper and scissors with", np.round(x, 3))

# %% minimax


def minimax(game: TurnBasedGame, state: Hashable) -> tuple[float, Hashable]:
    """The state's value to player 0, and a best action for the player to move (None if the game is over)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: minimax")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: alpha_beta")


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
