import hmac


class WechatPay:
    def __init__(self, key, client):
        self.key = key
        self.client = client

    def verify_callback(self, body, signature):
        """校验支付回调的签名。"""
        expected = hmac.new(self.key, body, "sha256").hexdigest()
        return hmac.compare_digest(expected, signature)

    def refund(self, order, amount):
        """原路退回，可以只退一部分。"""
        if amount > order.paid - order.refunded:
            raise ValueError("金额超出可退范围")
        self.client.post("/refund", order=order.id, amount=amount)
