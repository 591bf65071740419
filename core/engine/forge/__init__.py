"""A run's dealings with repositories and their forges: where it works, its delivery, and what follows."""
