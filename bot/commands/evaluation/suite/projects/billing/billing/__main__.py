import argparse
from pathlib import Path

from .export import to_csv
from .money import format_amount
from .render import render
from .report import owed
from .store import load


def main(argv=None):
    parser = argparse.ArgumentParser(prog="billing")
    parser.add_argument("file", type=Path)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("show").add_argument("number")
    commands.add_parser("export")
    commands.add_parser("owed")
    args = parser.parse_args(argv)
    invoices = load(args.file)
    if args.command == "show":
        found = [invoice for invoice in invoices if invoice.number == args.number]
        if not found:
            parser.error(f"no invoice {args.number}")
        print(render(found[0]))
    elif args.command == "export":
        print(to_csv(invoices), end="")
    else:
        for customer, cents in sorted(owed(invoices).items()):
            print(f"{customer}: {format_amount(cents)} EUR")


if __name__ == "__main__":
    main()
