"""The file that the accountant imports."""

import csv
import io


def to_csv(invoices):
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["number", "customer", "net", "vat", "total"])
    for invoice in invoices:
        net = sum(line.amount for line in invoice.lines)
        amounts = [f"{cents / 100:.2f}" for cents in (net, invoice.tax, invoice.total)]
        writer.writerow([invoice.number, invoice.customer, *amounts])
    return out.getvalue()
