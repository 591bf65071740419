import json
from datetime import date

from .invoice import Invoice, Line


def save(path, invoices):
    path.write_text(json.dumps([_record(invoice) for invoice in invoices], indent=2), encoding="utf-8")


def load(path):
    return [_invoice(record) for record in json.loads(path.read_text(encoding="utf-8"))]


def _record(invoice):
    return {
        "number": invoice.number,
        "customer": invoice.customer,
        "country": invoice.country,
        "issued": invoice.issued.isoformat(),
        "lines": [[line.description, line.quantity, line.unit_price, line.kind] for line in invoice.lines],
        "payments": invoice.payments,
    }


def _invoice(record):
    return Invoice(
        number=record["number"],
        customer=record["customer"],
        country=record["country"],
        issued=date.fromisoformat(record["issued"]),
        lines=[Line(*line) for line in record["lines"]],
        payments=record["payments"],
    )
