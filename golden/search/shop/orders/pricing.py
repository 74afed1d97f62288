def apply_coupon(total, coupon):
    """满减券：达到门槛才减，结果不会小于零。"""
    return max(total - coupon.amount, 0) if total >= coupon.threshold else total


def shipping_fee(weight, province):
    """首重八元，续重每公斤两元，偏远地区翻倍。"""
    fee = 800 + 200 * max(weight - 1, 0)
    return fee * 2 if province.is_remote else fee


def checkout_total(cart, coupon, province):
    total = sum(item.price * item.count for item in cart.items)
    return apply_coupon(total, coupon) + shipping_fee(cart.weight, province)
