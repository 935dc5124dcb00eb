"""Tests that were written for plain pytest, and pass there."""

import copy
import inspect
import threading
import unittest

import pytest
import shop
from shop import VAT, Money, Point, ShopError, Size, SoldOut, Stack, Till, receipts


class Kiosk(Till):
    def __init__(self):
        super().__init__(gum=1)
        self._cost = 4

    def cost(self):
        return self._cost

    def sell(self, item):
        super().sell(item)
        return "thanks"


class MoneyTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.one = Money(1)

    def setUp(self):
        self.two = Money(2)

    def test_operators(self):
        self.assertEqual(self.one + self.one, self.two)
        self.assertNotEqual(self.one, self.two)
        self.assertEqual(3 * self.two, 6)
        self.assertEqual(sorted([self.two, self.one]), [Money(1), Money(2)])
        with self.assertRaises(TypeError):
            self.one + 1

    def test_hash_and_repr(self):
        for cents in (0, 5):
            with self.subTest(cents=cents):
                self.assertEqual(len({Money(cents), Money(cents), self.one}), 2)
                self.assertEqual((repr(Money(cents)), f"{Money(cents)}"), (f"Money({cents})",) * 2)

    def test_types(self):
        self.assertIs(type(self.one), Money)
        self.assertIsInstance(Money.zero(), Money)
        self.assertNotIsInstance(5, Money)
        self.assertEqual((self.two._cents, vars(self.two)), (2, {"_cents": 2}))

    def test_class_attributes(self):
        Money.minted = 0
        self.assertIsNot(copy.copy(Money(1)), self.one)
        self.assertEqual(Money.minted, 1)

    def test_own_exceptions(self):
        with self.assertRaises(SoldOut) as caught:
            Till().sell("tea")
        self.assertEqual((type(caught.exception), caught.exception.args), (SoldOut, ("tea",)))
        self.assertEqual(caught.exception.item, "tea")

    @unittest.skip("extra credit")
    def test_skipped(self):
        self.fail()


@pytest.mark.task(number=1)
@pytest.mark.parametrize("kind", [ShopError, KeyError], ids=["own", "built in"])
def test_bases_of_an_exception(kind):
    with pytest.raises(kind, match="tea"):
        Till().sell("tea")


def test_with_in_and_del():
    with Till(tea=1, jam=1) as till:
        assert till.is_open
        del till["jam"]
        assert "tea" in till
        assert "jam" not in till
        till.sell("jam")
    assert not till.is_open
    del till.is_open
    assert not hasattr(till, "is_open")


def test_a_subclass():
    kiosk = Kiosk()
    assert (kiosk.price(), kiosk.sell("gum"), "gum" in kiosk) == (8, "thanks", False)
    assert isinstance(kiosk, Till)
    assert issubclass(Kiosk, Till)


def test_records_enums_and_containers():
    assert Point(1) + Point(2) == Point(3) > Point(0)
    assert [size.name for size in Size] == ["SMALL", "LARGE"]
    assert Size(2) is Size.LARGE is Size["LARGE"]
    stack = Stack([1])
    stack.append(2)
    assert (stack.peek(), stack) == (2, [1, 2])
    assert VAT == shop.VAT == 0.25


def test_introspection():
    assert inspect.isgenerator(numbers := receipts(2))
    assert (next(numbers), list(numbers)) == ("no. 0", ["no. 1"])
    assert str(inspect.signature(receipts)) == "(count, prefix='no. ')"
    assert "yield" in inspect.getsource(receipts)
    assert (receipts.__doc__, Money.__doc__) == ("Number the receipts.", "An amount in cents.")


def test_threads():
    till = Till(tea=20)
    threads = [threading.Thread(target=till.sell, args=["tea"]) for _ in range(20)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert till.stock == {"tea": 0}
