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


def invoice(number, issued, **fields):
    return Invoice(number, "Acme", "ES", date.fromisoformat(issued), [Line("Audit", 2, 50000)], **fields)


class Overdue(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "invoices.json")

    def command(self, invoices, *argv):
        store.save(self.path, invoices)
        with contextlib.redirect_stdout(io.StringIO()) as out:
            main([str(self.path), *argv])
        return out.getvalue().splitlines()

    def test_order_and_balance(self):
        invoices = [
            invoice("C", "2026-01-29"),
            invoice("B", "2026-02-28", terms=0, payments=[1000, 20000]),
            invoice("D", "2026-01-05"),
        ]
        self.assertEqual(
            self.command(invoices, "overdue", "2026-03-01"),
            ["D Acme 1,210.00 EUR 25d", "B Acme 1,000.00 EUR 1d", "C Acme 1,210.00 EUR 1d"],
        )

    def test_not_overdue(self):
        invoices = [
            invoice("due today", "2026-01-30"),
            invoice("long terms", "2026-01-05", terms=60),
            invoice("paid", "2025-01-01", payments=[121000]),
            invoice("overpaid", "2025-01-01", payments=[130000]),
        ]
        self.assertEqual(self.command(invoices, "overdue", "2026-03-01"), ["Nothing overdue"])

    def test_owed_still_works(self):
        self.assertEqual(self.command([invoice("A", "2026-01-05")], "owed"), ["Acme: 1,210.00 EUR"])

    def test_old_files(self):
        record = {"number": "1", "customer": "Acme", "country": "ES", "issued": "2026-01-05", "payments": []}
        self.path.write_text(json.dumps([{**record, "lines": [["Audit", 1, 10000, "services"]]}]))
        self.assertEqual(store.load(self.path)[0].terms, 30)
