from .money import format_amount


def render(invoice):
    rows = [f"Invoice {invoice.number} for {invoice.customer}"]
    for line in invoice.lines:
        rows.append(f"{line.quantity} x {line.description}: {format_amount(line.amount)}")
    rows.append(f"Subtotal: {format_amount(invoice.subtotal)}")
    rows.append(f"VAT: {format_amount(invoice.tax)}")
    rows.append(f"Total: {format_amount(invoice.total)} EUR")
    return "\n".join(rows)
