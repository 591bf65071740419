from collections import defaultdict


def owed(invoices):
    """What each customer still has to pay."""
    balances = defaultdict(int)
    for invoice in invoices:
        if invoice.balance > 0:
            balances[invoice.customer] += invoice.balance
    return dict(balances)
