"""Arguments, patches and files, in tests that were written for plain pytest."""

import io
import random
from unittest import mock

import pytest
import shop
from helpers import Item


def test_an_argument_is_left_alone():
    prices = [3, 1, 2]
    assert shop.cheapest(prices) == 1
    assert prices == [3, 1, 2]


def test_the_expected_value_comes_from_the_argument():
    prices = [3, 1, 2]
    assert shop.cheapest(prices) == min(prices)


def test_an_argument_is_changed():
    top = []
    shelves = [top, ["old"]]
    assert shop.restock(shelves) is shelves
    assert (top, shelves) == (["new"], [["new"], ["old", "new"]])


def test_a_record_is_changed():
    order = shop.Order(2)
    assert shop.double(order) is order
    assert order.count == 4


def test_the_tests_own_objects():
    items = [Item(1), Item(5)]
    assert shop.heaviest(items) == 5
    assert [item.chosen for item in items] == [False, True]


def test_standard_input(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("4\n5\n"))
    assert shop.ask_price() == 9
    assert capsys.readouterr().out == "Price? "


def test_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    with mock.patch("builtins.input", return_value="7") as asked:
        assert shop.ask_price() == 8
    asked.assert_called_once_with("Price? ")


def test_a_library_and_the_environment(monkeypatch):
    monkeypatch.setenv("SHOP", "open")
    with mock.patch("time.time", return_value=5.0):
        assert shop.stamp() == (5.0, "open")
    assert shop.stamp()[0] > 5


def test_patches_end_with_their_test():
    assert shop.stamp()[1] is None


def test_open():
    with mock.patch("builtins.open", mock.mock_open(read_data="tea\njam\n")):
        assert shop.first_line("no such file") == "tea\n"


@mock.patch("shop.discount", return_value=3)
def test_the_students_module(discount):
    assert shop.discounted(10) == 7
    discount.assert_called_once_with(10)


def test_a_mock_as_an_argument():
    client = mock.Mock()
    client.get.return_value.json.return_value = {"tea": 3}
    assert shop.fetch(client) == 3
    client.get.assert_called_once_with("/prices")
    client.get.side_effect = TimeoutError
    assert shop.fetch(client) is None


def test_the_tests_own_exception_comes_back():
    class Offline(Exception):
        pass

    with pytest.raises(Offline):
        shop.fetch(mock.Mock(**{"get.side_effect": Offline}))


def test_files(tmp_path, monkeypatch):
    (tmp_path / "in.txt").write_text("tea\n")
    assert shop.first_line(tmp_path / "in.txt") == "tea\n"
    monkeypatch.chdir(tmp_path)
    shop.save("out.txt", "jam")
    assert (tmp_path / "out.txt").read_text() == "jam"


def test_a_seed():
    random.seed(3)
    assert shop.raffle() == random.Random(3).random()
