"""Takes events in, and decides what each message and click does to its thread."""
