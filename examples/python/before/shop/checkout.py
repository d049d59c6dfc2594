import payment_gateway


class Checkout:
    def __init__(self) -> None:
        self.gateway = payment_gateway.connect()

    def pay(self, grams: int, country: str) -> None:
        self.gateway.charge(self._postage(grams, country))

    def _postage(self, grams: int, country: str) -> int:
        cents = 490
        if grams > 2000:
            cents += (grams - 1001) // 1000 * 150 + 60
        if country.upper() != "DE":
            cents *= 2
        return cents
