"""Where a workspace's files come from, and how an approved change goes back."""
