"""The rules. Each rewrites one kind of node, or declines; none knows a model by name."""
