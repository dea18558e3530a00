"""Square matrices that carry labels: a covariance, a graph's weights, or a QUBO's coefficients."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .errors import InputError

_NO_ROW = -1


def is_counting(labels: Any) -> bool:
    """Tell whether labels are 0, 1, 2 and so on, which is what pandas gives the unlabelled."""
    array = np.asarray(labels)
    return array.dtype.kind in "iu" and np.array_equal(array, np.arange(len(array)))


def as_pandas(values: Any) -> Any:
    """Return a DataArray of one or two dimensions as pandas holds it, and all else unchanged."""
    is_data_array = hasattr(values, "dims")  # This spares importing xarray to find out.
    if is_data_array and values.ndim in (1, 2) and values.indexes:
        return values.to_pandas()
    return values


def align_square(what: str, matrix: Any) -> tuple[Any, list[Any] | None]:
    """Put a labelled matrix's rows in the order of its columns.

    An axis that is merely numbered from 0, as when a CSV file has only a header, takes the other's
    labels. The label 7 matches the label "7", since a file's header is always read as text.

    Args:
        what: the matrix's name, for a message.
        matrix: a DataFrame or a DataArray. Anything else is returned as it is, with no labels.

    Returns:
        The matrix without labels, and the labels.

    Raises:
        InputError: if a label is repeated, or stands on one axis only.

    >>> import pandas as pd
    >>> align_square("Q", pd.DataFrame([[3, 4], [1, 2]], index=["b", "a"], columns=["a", "b"]))
    (array([[1, 2],
           [3, 4]]), ['a', 'b'])
    """
    matrix = as_pandas(matrix)
    if not hasattr(matrix, "columns"):
        return matrix, None
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{what} must be square, not of shape {matrix.shape}; if a column holds the rows' "
            "labels, make it the index"
        )
    values, axes = matrix.to_numpy(), (matrix.index, matrix.columns)
    for axis in axes:
        if not axis.is_unique:
            raise InputError(f"{what} has the label {axis[axis.duplicated()].tolist()[0]!r} twice")
    rows, columns = (axis.tolist() for axis in axes)
    rows_unlabelled, columns_unlabelled = (is_counting(axis) and axis.name is None for axis in axes)
    one_is_unlabelled = rows_unlabelled or columns_unlabelled
    order = _match_rows(rows, columns)
    if order == list(range(len(rows))):
        return values, columns
    if len(set(order) - {_NO_ROW}) < len(rows):
        if one_is_unlabelled:
            return values, columns if rows_unlabelled else rows
        raise InputError(f"{what} has a column {columns[int(np.argmin(order))]!r} and no such row")
    if one_is_unlabelled and set(rows) != set(columns):
        raise InputError(
            f"{what}: the numbers from 0 along one axis could be labels or mere positions; give "
            "its rows and columns the same labels"
        )
    return values[order], columns


def _match_rows(rows: list[Hashable], columns: list[Hashable]) -> list[int]:
    """Return the row that has each column's label. Labels that differ are compared as text."""
    if set(rows) != set(columns):
        rows = [str(label).strip() for label in rows]
        columns = [str(label).strip() for label in columns]
    row_of = {label: row for row, label in enumerate(rows)}
    return [row_of.get(label, _NO_ROW) for label in columns]
