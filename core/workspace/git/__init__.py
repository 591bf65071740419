"""Runs git on the host, never in a folder that a model's commands can write."""
