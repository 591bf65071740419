import contextlib
import io
import json
import tempfile
import unittest
from datetime import date
from pathlib import Path

from billing import store
from billing.__main__ import main
from billing.invoice import Invoice, Line
from billing.money import format_amount, parse_amount
from billing.report import owed


def invoice(currency):
    return Invoice("1", "Acme", "ES", date(2026, 1, 5), [Line("Audit", 1, 1000000)], currency=currency)


class Currencies(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "invoices.json")

    def command(self, invoices, *argv):
        store.save(self.path, invoices)
        with contextlib.redirect_stdout(io.StringIO()) as out:
            main([str(self.path), *argv])
        return out.getvalue().splitlines()

    def test_amounts(self):
        for units, currency, text in [
            (1234567, "JPY", "1,234,567"),
            (1234567, "KWD", "1,234.567"),
            (5, "KWD", "0.005"),
            (5, "USD", "0.05"),
        ]:
            self.assertEqual(format_amount(units, currency), text)
            self.assertEqual(parse_amount(text, currency), units)
        self.assertEqual(
            (parse_amount("1.5", "KWD"), parse_amount("1.5"), format_amount(150)), (1500, 150, "1.50")
        )

    def test_refusals(self):
        for text, currency in [("1.5", "JPY"), ("1.234", "EUR"), ("1.2345", "KWD")]:
            with self.assertRaises(ValueError):
                parse_amount(text, currency)
        with self.assertRaises(ValueError):
            invoice("GBP")

    def test_show(self):
        self.assertEqual(
            self.command([invoice("JPY")], "show", "1")[1:],
            ["1 x Audit: 1,000,000", "Subtotal: 1,000,000", "VAT: 210,000", "Total: 1,210,000 JPY"],
        )

    def test_export(self):
        self.assertEqual(
            self.command([invoice("JPY"), invoice("KWD")], "export"),
            [
                "number,customer,net,vat,total,currency",
                "1,Acme,1000000,210000,1210000,JPY",
                "1,Acme,1000.000,210.000,1210.000,KWD",
            ],
        )

    def test_owed(self):
        invoices = [invoice("JPY"), invoice("EUR"), invoice("JPY")]
        self.assertEqual(owed(invoices), {("Acme", "JPY"): 2420000, ("Acme", "EUR"): 1210000})
        self.assertEqual(self.command(invoices, "owed"), ["Acme: 12,100.00 EUR", "Acme: 2,420,000 JPY"])

    def test_old_files(self):
        record = {"number": "1", "customer": "Acme", "country": "ES", "issued": "2026-01-05", "payments": []}
        self.path.write_text(json.dumps([{**record, "lines": [["Audit", 1, 10000, "services"]]}]))
        self.assertEqual(store.load(self.path)[0].currency, "EUR")
