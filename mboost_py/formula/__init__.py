"""Formula text to a tree, the tree to terms, and expressions to values."""
