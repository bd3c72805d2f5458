"""Example data sets, exported from R packages. They keep those packages' licences."""

import difflib
import json
from pathlib import Path

import pandas as pd

__all__ = ["load", "names"]

# Square matrices, whose files leave out the row labels because they equal the header.
_MATRICES = frozenset({"columbus_laplacian"})


def names() -> list[str]:
    """List the example data sets.

    Returns
    -------
    list of str
        The names that `load` accepts, in alphabetical order.

    Examples
    --------
    >>> import mboost_py as mb
    >>> "bodyfat" in mb.datasets.names()
    True
    """
    return sorted(path.stem for path in _folder().glob("*.csv"))


def load(name: str) -> pd.DataFrame:
    """Load an example data set.

    Parameters
    ----------
    name : str
        One of `names()`, such as ``"bodyfat"``.

    Returns
    -------
    pandas.DataFrame
        A new frame on every call. Factors are categoricals with their levels in the declared order.
        ``"columbus_laplacian"`` is a square matrix, labelled by district on both axes.

    Raises
    ------
    ValueError
        If there is no data set of that name.

    Examples
    --------
    >>> import mboost_py as mb
    >>> list(mb.datasets.load("birthwt")["race"].cat.categories)
    ['white', 'black', 'other']
    """
    known = names()
    if name not in known:
        nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"There is no data set {name!r}.{hint} The data sets are: {', '.join(known)}.")

    folder = _folder()
    factors = json.loads((folder / "factors.json").read_text(encoding="utf-8")).get(name, {})
    dtypes = {column: pd.CategoricalDtype(spec["levels"], spec["ordered"]) for column, spec in factors.items()}
    # Factors are read as text first, because levels such as "1" would otherwise become numbers.
    frame = pd.read_csv(folder / f"{name}.csv", dtype=dict.fromkeys(factors, str)).astype(dtypes)
    if "date" in frame:
        frame["date"] = pd.to_datetime(frame["date"], format="%Y-%m-%d")
    if name in _MATRICES:
        frame.index = frame.columns
    return frame


def _folder() -> Path:
    """Find the files: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    bundled = package / "_datasets"
    return bundled if bundled.is_dir() else package.parent / "data"
