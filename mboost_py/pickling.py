"""Pickles that can hold users' lambdas and local functions."""

import pickle


def pickled(value: object) -> bytes:
    """The pickle of a value that may hold users' lambdas and local functions. `pickle.loads` gives it back."""
    from joblib import wrap_non_picklable_objects

    return pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
