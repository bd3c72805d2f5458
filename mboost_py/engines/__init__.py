"""The boosting algorithms. Each turns weights into a path."""
