"""`init`: guided set-up."""
