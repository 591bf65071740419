from dataclasses import dataclass, field
from datetime import date

from .money import percent
from .tax import rate_for


@dataclass
class Line:
    description: str
    quantity: int
    unit_price: int
    kind: str = "services"

    @property
    def amount(self):
        return self.quantity * self.unit_price


@dataclass
class Invoice:
    number: str
    customer: str
    country: str
    issued: date
    lines: list[Line]
    payments: list[int] = field(default_factory=list)

    @property
    def subtotal(self):
        return sum(line.amount for line in self.lines)

    @property
    def tax(self):
        return sum(percent(line.amount, rate_for(self.country, line.kind)) for line in self.lines)

    @property
    def total(self):
        return self.subtotal + self.tax

    @property
    def balance(self):
        return self.total - sum(self.payments)
