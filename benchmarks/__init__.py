"""Measures the installed bot from outside, through the stand-ins. See docs/performance.md."""
