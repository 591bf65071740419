import unittest
from datetime import timedelta

from rooms.durations import parse_duration


class Durations(unittest.TestCase):
    def test_accepted(self):
        cases = {
            "45m": 45,
            "90m": 90,
            "2h": 120,
            "1h30m": 90,
            " 1H 30M ": 90,
            "0h5m": 5,
            "1h0m": 60,
            "1h59m": 119,
        }
        for text, minutes in cases.items():
            self.assertEqual(parse_duration(text), timedelta(minutes=minutes), text)

    def test_refused(self):
        for text in [
            "",
            " ",
            "h",
            "30",
            "0m",
            "0h0m",
            "-5m",
            "+5m",
            "1.5h",
            "30m1h",
            "1h1h",
            "1h60m",
            "0h75m",
            "1h30",
            "2hx",
        ]:
            with self.subTest(text), self.assertRaises(ValueError):
                parse_duration(text)
