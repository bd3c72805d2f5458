"""What a term is: a file per kind. A learner is plain data, and builds its design on given rows."""
