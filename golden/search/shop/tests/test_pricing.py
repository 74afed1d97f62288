from types import SimpleNamespace

from orders.pricing import apply_coupon


def test_coupon_needs_threshold():
    """优惠券没到门槛不生效。"""
    coupon = SimpleNamespace(amount=10, threshold=100)
    assert apply_coupon(99, coupon) == 99
    assert apply_coupon(100, coupon) == 90
