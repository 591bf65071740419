"""Runs git on the host, only ever in a workspace's own bare repository."""
