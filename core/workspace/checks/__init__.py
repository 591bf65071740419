"""Runs a workspace's checks and reads their results."""
