def postage(grams: int, is_abroad: bool) -> int:
    surcharge = 60 + 150 * ((grams - 1001) // 1000) if grams > 2000 else 0
    return (490 + surcharge) * (2 if is_abroad else 1)
