"""`fetch`: web pages as text, from the addresses that the operator or a person allowed."""
