"""Tasks that start by themselves, at times that a person approved."""
