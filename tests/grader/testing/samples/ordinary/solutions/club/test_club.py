"""Tests that were written for plain pytest, and look at more than results."""

import abc
import dataclasses
import inspect
import logging
import unittest
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from club import members
from club.members import FEES, Card, Club, Group, Lapsed, Member, ask, fee, main, podium, tag


def test_two_results_are_two_lists():
    assert tag("a") is not tag("b")


def test_clubs_have_their_own_members():
    first, second = Club([]), Club([])
    first.members.append(Member("Ada"))
    assert first.size() == second.size() + 1


def test_the_roll_is_a_copy():
    club = Club([])
    club.join(Member("Ada"))
    club.roll().clear()
    assert club.size() > 0


def test_a_kept_record_is_the_tests_own():
    club, ada = Club([]), Member("Ada")
    club.join(ada)
    ada.paid = 5
    assert (club.takings(), club.roll()[-1] is ada) == (5, True)


def test_a_held_attribute_follows():
    given = [3, 1, 2]
    club = Club(given)
    scores = club.scores
    club.rank()
    np.testing.assert_allclose(scores, sorted(given))


def test_a_patched_dictionary(monkeypatch):
    monkeypatch.setitem(FEES, "child", 4)
    assert fee("child") == 4


def test_the_patch_is_undone():
    assert [*members.fees()] == [10]
    assert type(members.fees()) is type({}.values())


def test_the_podium_is_no_view():
    scores = np.arange(5.0)
    podium(scores)[0] = 9
    assert scores[0] == 0


def test_an_attribute_of_the_tests_object():
    class Outbox:
        def __init__(self):
            self.letters = []

    members.post(outbox := Outbox())
    assert outbox.letters == ["welcome"]


def test_caplog(caplog):
    caplog.set_level(logging.INFO)
    Club([]).join(Member("Ada"))
    assert caplog.record_tuples == [("club", logging.INFO, "Ada joins")]


class LogTest(unittest.TestCase):
    def test_no_logs(self):
        with self.assertNoLogs("club", "WARNING"):
            Club([]).join(Member("Ada"))


def test_warns():
    with pytest.warns(Lapsed, match="no such fee") as seen:
        assert fee("old") == fee("old")
    assert len(seen) == 2


def test_a_warning_as_an_error():
    with warnings.catch_warnings(action="error"), pytest.raises(Lapsed):
        fee("old")


def test_no_warning():
    with warnings.catch_warnings(record=True) as seen:
        fee("adult")
    assert not seen


def test_exit():
    with pytest.raises(SystemExit) as caught:
        main([])
    assert caught.value.code == 2


def test_no_exit():
    assert all(status == 0 for status in map(main, [["a"], ["b"]]))


def test_input_runs_out():
    with mock.patch("builtins.input", side_effect=[]), pytest.raises(StopIteration):
        ask()


def test_classes():
    assert issubclass(Club, abc.ABC)
    assert inspect.isabstract(Group)
    assert Club.__mro__ == (Club, Group, abc.ABC, object)
    assert "size" in vars(Club)
    assert "Club" in dir(members)


def test_records():
    assert [field.name for field in dataclasses.fields(Member)] == ["name", "paid"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        Card(1).number = 2


@pytest.mark.parametrize("form", [Path, str], ids=["path", "text"])
def test_a_file_beside_the_tests(form):
    assert members.first_name(form(Path(__file__).with_name("names.txt"))) == "Ada"
