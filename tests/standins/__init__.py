"""Servers on loopback that stand in for the platforms, the models and GitHub."""
