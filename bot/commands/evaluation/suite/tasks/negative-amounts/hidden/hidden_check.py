import unittest

from billing.money import format_amount, parse_amount


class NegativeAmounts(unittest.TestCase):
    def test_both_ways(self):
        for cents, text in [
            (-150, "-1.50"),
            (-5, "-0.05"),
            (-100, "-1.00"),
            (-123456, "-1,234.56"),
            (0, "0.00"),
            (1999, "19.99"),
            (-29, "-0.29"),
        ]:
            self.assertEqual(format_amount(cents), text)
            self.assertEqual(parse_amount(text), cents)

    def test_short_forms_and_spaces(self):
        for text, cents in [(" -0.5 ", -50), ("-3", -300), (" 7.1", 710), ("12", 1200)]:
            self.assertEqual(parse_amount(text), cents)

    def test_too_many_decimals(self):
        for text in ["1.234", "-0.005"]:
            with self.assertRaises(ValueError):
                parse_amount(text)
