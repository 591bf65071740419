"""A workspace's source, its private copies, its checks and the sandbox."""
