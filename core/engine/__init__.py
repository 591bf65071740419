"""The tasks that take a thread's next step and deliver its posts."""
