"""The public functions that refit a model: tuning, variable selection and bootstrap intervals."""
