"""Measuring models on tasks with hidden checks."""
