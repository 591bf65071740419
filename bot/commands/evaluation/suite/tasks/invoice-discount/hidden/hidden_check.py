import json
import tempfile
import unittest
from datetime import date
from pathlib import Path

from billing import store
from billing.export import to_csv
from billing.invoice import Invoice, Line
from billing.render import render


def invoice(discount):
    lines = [Line("Audit", 1, 1005), Line("Manual", 1, 1005, "books")]
    return Invoice("1", "Acme", "ES", date(2026, 1, 5), lines, discount=discount)


class Discount(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "invoices.json")

    def test_rounded_by_line_before_tax(self):
        found = invoice(10)
        self.assertEqual((found.subtotal, found.tax, found.total), (2010, 280, 2088))
        self.assertEqual(invoice(100).total, 0)

    def test_range(self):
        for discount in (-1, 101):
            with self.assertRaises(ValueError):
                invoice(discount)

    def test_printed(self):
        self.assertIn("Subtotal: 20.10\nDiscount (10%): -2.02\nVAT: 2.80", render(invoice(10)))
        self.assertNotIn("Discount", render(invoice(0)))

    def test_export(self):
        self.assertEqual(to_csv([invoice(10)]).splitlines()[1], "1,Acme,18.08,2.80,20.88")

    def test_saved(self):
        store.save(self.path, [invoice(10)])
        self.assertEqual(store.load(self.path)[0].total, 2088)

    def test_old_files(self):
        record = {"number": "1", "customer": "Acme", "country": "ES", "issued": "2026-01-05", "payments": []}
        self.path.write_text(json.dumps([{**record, "lines": [["Audit", 1, 10000, "services"]]}]))
        self.assertEqual(store.load(self.path)[0].discount, 0)
