import unittest

from shipping import order_total


class OrderTotal(unittest.TestCase):
    def test_small_order_pays_the_flat_rate(self):
        self.assertEqual(order_total(1000), 1495)
