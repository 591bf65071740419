"""Amounts are integers, in cents."""

from decimal import ROUND_HALF_UP, Decimal


def parse_amount(text):
    whole, _, fraction = text.strip().replace(",", "").partition(".")
    return int(whole) * 100 + int(fraction.ljust(2, "0"))


def format_amount(cents):
    return f"{cents // 100:,}.{cents % 100:02d}"


def percent(cents, rate):
    return int((Decimal(cents) * rate / 100).quantize(Decimal(1), ROUND_HALF_UP))
