"""VAT rates, in percent."""

HOME = "ES"
RATES = {"ES": 21, "DE": 19, "FR": 20, "PT": 23, "IT": 22}
REDUCED = {"ES": 10, "DE": 7, "FR": 10}
REDUCED_KINDS = {"books", "training"}


def rate_for(country, kind):
    if country not in RATES:
        return 0
    if kind in REDUCED_KINDS:
        return REDUCED.get(country, REDUCED[HOME] + 3)
    return RATES[country]
