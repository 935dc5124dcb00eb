import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from IPython.core.error import StdinNotImplementedError
from numpy.testing import assert_array_equal

from irlc.plots.matches import animate_matches
from irlc.plots.tic_tac_toe import animate_games, play_against, random_player


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def first_free(board):
    return board.index(".")


def test_a_game_is_played_to_its_end_in_spite_of_bad_input(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("4\n0\nnine\n-1\n 2 \n6\n"))
    play_against(first_free)
    shown = capsys.readouterr().out
    assert shown.count("free cells") == 3
    assert shown.endswith(" O | O | X\n---+---+---\n 3 | X | 5\n---+---+---\n X | 7 | 8\nX wins\n")


@pytest.mark.parametrize("typed", ["", "4\n", "\n4\n"])
def test_a_game_ends_with_the_input(monkeypatch, capsys, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    play_against(first_free)
    assert "unfinished" in capsys.readouterr().out


def test_a_game_ends_in_a_notebook_that_runs_unattended(monkeypatch, capsys):
    def refuse(prompt):
        raise StdinNotImplementedError

    monkeypatch.setattr("builtins.input", refuse)
    play_against(first_free)
    assert "unfinished" in capsys.readouterr().out


@pytest.mark.parametrize("cell", [None, 9, (0.0, 4)])
def test_an_illegal_move_is_named(cell):
    with pytest.raises(ValueError, match="free cells"):
        animate_games(random_player(np.random.default_rng(0)), lambda board: cell)


def test_the_film_of_a_game_has_a_frame_for_each_board():
    film = animate_games(first_free, first_free, games=1)
    (ax,) = film.figure.axes
    assert (film.frames, ax.get_title()) == (8, "X wins")
    film.draw(1)
    assert "".join(text.get_text() for text in ax.texts) == "X"


def test_the_film_of_a_match_uncovers_both_players_moves():
    film = animate_matches({"feud": [0, 1, 2, 3]}, frames=2)
    (strip,) = film.figure.axes[0].images
    assert_array_equal(strip.get_array(), [[0, 0, 1, 1], [0, 1, 0, 1]])
    film.draw(0)
    assert strip.get_array().count() == 4
    with pytest.raises(ValueError, match="0 to 3"):
        animate_matches({"feud": [4]})
