import tempfile
import unittest
from datetime import date
from pathlib import Path

from billing import store
from billing.export import to_csv
from billing.invoice import Invoice, Line
from billing.money import format_amount, parse_amount
from billing.render import render
from billing.report import owed


def invoice(payments=()):
    return Invoice("2026-001", "Acme", "ES", date(2026, 1, 5), [Line("Audit", 2, 50000)], list(payments))


class Billing(unittest.TestCase):
    def test_amounts(self):
        self.assertEqual(parse_amount("1,234.5"), 123450)
        self.assertEqual(format_amount(123450), "1,234.50")

    def test_render(self):
        self.assertIn("Total: 1,210.00 EUR", render(invoice()))

    def test_export(self):
        self.assertIn("2026-001,Acme,1000.00,210.00,1210.00", to_csv([invoice()]))

    def test_paid_invoices_are_not_owed(self):
        self.assertEqual(owed([invoice([121000])]), {})

    def test_store(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "invoices.json")
            store.save(path, [invoice([100])])
            self.assertEqual(store.load(path), [invoice([100])])
