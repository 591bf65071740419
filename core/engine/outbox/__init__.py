"""What a thread is told, and the sending of it."""
