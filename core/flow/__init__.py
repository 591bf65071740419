"""The rules of delegation, as pure functions. Start with `rules`."""
