"""Sizes far above real use. Past one of them, a request is refused before it eats time or memory."""

NESTING = 100  # brackets, calls and chained operators other than + and -
COLUMNS = 250_000  # made by interactions and factors
CELLS = 500_000_000  # rows x columns that a formula adds to the data's own
BASIS = 5_000  # coefficients of one learner, unless it is a plain random effect
DEGREE = 20  # of a spline, a polynomial or a difference penalty
SEQUENCE = 1_000_000  # values that 1:n and seq() make, in one setting or in all variables
COEFFICIENTS = 5_000_000  # of a random effect with by=
CURVES = 250_000_000  # times x subjects in a table of survival curves
FILE_TEXT = 100_000_000  # bytes of a saved model's description, unpacked
FILE_ARRAYS = 4_000_000_000  # bytes of its arrays
