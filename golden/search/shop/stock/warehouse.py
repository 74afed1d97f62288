LEVELS = {}


class OutOfStock(Exception):
    """库存不足。"""


def reserve(items):
    """下单时预占库存，防止超卖。"""
    if any(LEVELS[item.sku] < item.count for item in items):
        raise OutOfStock
    for item in items:
        LEVELS[item.sku] -= item.count


def release(items):
    for item in items:
        LEVELS[item.sku] += item.count
