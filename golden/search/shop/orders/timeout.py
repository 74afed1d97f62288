from datetime import timedelta

from stock.warehouse import release

PAYMENT_WINDOW = timedelta(minutes=30)


def cancel_expired(orders, now):
    """取消超时未支付的订单，并把占用的库存还回去。"""
    for order in orders:
        if order.state == "unpaid" and now - order.created > PAYMENT_WINDOW:
            order.state = "cancelled"
            release(order.items)


def confirm_delivered(orders, now):
    """发货七天后自动确认收货。"""
    for order in orders:
        if order.state == "shipped" and (now - order.shipped).days >= 7:
            order.state = "done"
