"""Private copies of a repository, the tools that work on them, and the sandbox."""
