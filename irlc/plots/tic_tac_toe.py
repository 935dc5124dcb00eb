"""Tic-tac-toe against a program: at the keyboard, and as a film."""

from collections.abc import Callable, Sequence

import matplotlib.pyplot as plt
import numpy as np

from irlc.plots.films import Film, film
from irlc.plots.games import plot_board
from irlc.problems.turn_games import TicTacToe

Player = Callable[[str], int]
"""Maps a board to the cell that it takes."""

GAME = TicTacToe()


def play_against(program: Player) -> None:
    """You are X and type your moves, and `program` is O. An empty line, or no keyboard, ends the game."""
    board = GAME.initial_state()
    while not GAME.is_terminal(board):
        cell = _ask(board) if GAME.player(board) == 0 else program(board)
        if cell is None and GAME.player(board) == 0:
            print("\nThe game was left unfinished.")
            return
        board = _move(board, cell)
    print(f"{_as_text(board)}\n{_result(board)}")


def animate_games(x: Player, o: Player, games: int = 3, fps: float = 1.5) -> Film:
    """Several games between two programs, side by side and move by move."""
    histories = [_boards(x, o) for _ in range(games)]
    figure, axes = plt.subplots(1, games, figsize=(2.4 * games, 2.7), squeeze=False, layout="constrained")

    def draw(k: int) -> None:
        for ax, boards in zip(axes[0], histories, strict=True):
            board = boards[min(k, len(boards) - 1)]
            ax.clear()
            plot_board(board, ax=ax)
            ax.set_title(_result(board) if GAME.is_terminal(board) else f"{'XO'[GAME.player(board)]} to move")

    return film(figure, draw, max(map(len, histories)), fps)


def random_player(rng: np.random.Generator) -> Player:
    """Takes any free cell."""
    return lambda board: int(rng.choice(GAME.actions(board)))


def _boards(x: Player, o: Player) -> Sequence[str]:
    boards = [GAME.initial_state()]
    while not GAME.is_terminal(board := boards[-1]):
        boards.append(_move(board, (x, o)[GAME.player(board)](board)))
    return boards


def _move(board: str, cell: int | None) -> str:
    if cell is None or cell not in GAME.actions(board):
        raise ValueError(f"The program chose {cell!r}, but the free cells are {GAME.actions(board)}.")
    return GAME.next_state(board, int(cell))


def _ask(board: str) -> int | None:
    free = [str(cell) for cell in GAME.actions(board)]
    print(_as_text(board))
    while True:
        try:
            typed = input("You are X. Type a free cell's number, or nothing to stop: ").strip()
        except (
            EOFError,
            KeyboardInterrupt,
            OSError,
            RuntimeError,
        ):  # the last from a notebook run unattended
            return None
        if not typed or typed in free:
            return int(typed) if typed else None
        print(f"The free cells are {', '.join(free)}.")


def _as_text(board: str) -> str:
    marks = [str(cell) if mark == "." else mark for cell, mark in enumerate(board)]
    return "\n" + "\n---+---+---\n".join(" " + " | ".join(marks[row : row + 3]) for row in (0, 3, 6))


def _result(board: str) -> str:
    return {1: "X wins", 0: "A draw", -1: "O wins"}[int(GAME.payoff(board))]
