"""The worker that serves threads, and its queue."""
