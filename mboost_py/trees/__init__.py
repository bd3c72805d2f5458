"""Decision trees: how they are grown, stored and applied, and the rules that choose their splits."""
