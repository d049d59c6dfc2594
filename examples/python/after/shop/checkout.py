import payment_gateway
from shop.postage import postage


class Checkout:
    def __init__(self) -> None:
        self.gateway = payment_gateway.connect()

    def pay(self, grams: int, country: str) -> None:
        self.gateway.charge(self._postage(grams, country))

    def _postage(self, grams: int, country: str) -> int:
        return postage(grams, is_abroad=country.upper() != "DE")
