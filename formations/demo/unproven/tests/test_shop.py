import shop
from shop import total


def test_prices_add_up():
    assert total([3, 4]) == 7


def test_a_large_coupon_pays_nothing_out():
    amount = total([3, 4], coupon=10)
    assert amount == 0, f"the total is {amount}"


def test_shipping():
    assert shop.shipping(3) is not None
