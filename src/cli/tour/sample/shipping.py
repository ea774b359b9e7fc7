"""What an order costs to ship. Amounts are in cents."""

FLAT_RATE = 495


def shipping_cost(subtotal):
    if subtotal < 0:
        raise ValueError("a subtotal cannot be negative")
    return FLAT_RATE


def order_total(subtotal):
    return subtotal + shipping_cost(subtotal)
