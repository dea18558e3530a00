"""Matrices from .npy, .npz, .mat and text files. Nothing is ever unpickled."""

from __future__ import annotations

import math
import zipfile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..errors import InputError
from ..runtime import memory
from .source import ReadOptions, choose_one, parsing, reading, refuse_unused
from .summary import describe_range
from .tables.cells import is_number, to_numbers
from .tables.sheet import Sheet, read_sheet
from .tables.workbooks import refuse_sheet

if TYPE_CHECKING:
    from scipy.sparse import sparray

    from ..placement.models.matrix import Matrix

DenseOrSparse: TypeAlias = "np.ndarray | sparray"

BINARY = (".npy", ".npz", ".mat")
LARGEST_EXACT_INTEGER = 2**53  # From here on, float64 skips integers.
_BYTES_PER_ENTRY = 16  # An array is held as it was read, and again as float64.


def read_covariance(
    path: str | Path,
    variable: str | None = None,
    decimal: str | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Matrix:
    """Read a covariance matrix, noise included, as a model for `place`.

    Args:
        path: a `.npy`, `.npz` or `.mat` file, a workbook or text. A 3-D array is a stack of
            matrices. Names above or beside the matrix become the sites' ids.
        variable: the array to take from a file that holds several.
        decimal: the decimal mark of text, "." or ",", where the numbers leave it open.
        format: how text is split into columns, as for `read_stations`.
        encoding: the encoding of text that is not UTF-8.
        sheet: the sheet of a workbook, or the file in a zip archive.

    Returns:
        The model. Its `summary` says what was read.

    Raises:
        InputError: if the file is damaged or ambiguous, or its matrix is not square and symmetric.
        TooLarge: if the matrix does not fit in memory.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "covariance.csv")
    ...     _ = path.write_text("north,south\\n2,1\\n1,3\\n")
    ...     model = read_covariance(path)
    >>> model.sites.ids
    ['north', 'south']
    """
    # The reader of graphs shares this module, and should not load the models.
    from ..placement.models.matrix import Matrix
    from ..placement.sites.points import unlocated_sites

    with reading(path) as path:
        refuse_sheet([path], sheet)
        if path.suffix.lower() in BINARY:
            refuse_unused("a binary file", decimal=decimal, format=format, encoding=encoding)
            matrix, ids = read_binary(path, variable), None
            if hasattr(matrix, "toarray"):
                size = 8 * math.prod(matrix.shape)
                memory.require(size, "the full matrix", "give a kernel instead")
                matrix = matrix.toarray()
        else:
            refuse_unused("a matrix as text", variable=variable)
            matrix, ids = parse_square_table(
                read_sheet(path, ReadOptions(format, encoding, sheet)), decimal
            )
        model: Any = Matrix(matrix)
        if ids:
            model.sites = unlocated_sites(len(matrix), ids)
    shape = " x ".join(map(str, matrix.shape))
    variances = describe_range(matrix.diagonal(axis1=-2, axis2=-1))
    model.summary = f"{path}: a {shape} covariance, with variances {variances}"
    return model


def read_binary(path: Path, variable: str | None) -> DenseOrSparse:
    """Return the matrix or the stack of matrices in a .npy, .npz or .mat file."""
    suffix = path.suffix.lower()
    with parsing(f"a {suffix} file"):
        if suffix == ".mat":
            return _read_matlab(path, variable)
        if suffix == ".npy":
            refuse_unused("one array", variable=variable)
            with path.open("rb") as file:
                return _read_array(file)
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            shapes = {name: _read_shape(archive.open(f"{name}.npy")) for name in names}
            if {"format", "shape", "data"} <= set(names):
                from scipy.sparse import load_npz

                return load_npz(path)
            matrices = [name for name, shape in shapes.items() if _is_square(shape)]
            return _read_array(archive.open(choose_one("variable", matrices, variable) + ".npy"))


def as_integers_if_exact(matrix: DenseOrSparse) -> DenseOrSparse:
    """Return floats that are all whole as integers, so that a cut's value is an integer too."""
    values = matrix.tocoo().data if hasattr(matrix, "tocoo") else matrix
    if values.dtype.kind != "f" or not (abs(values) < LARGEST_EXACT_INTEGER).all():
        return matrix
    return matrix if (values % 1).any() else matrix.astype(np.int64)


def _is_square(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and shape[-1] == shape[-2] > 1


def _read_shape(file: IO[bytes]) -> tuple[int, ...]:
    """Return the shape that a .npy header claims, or refuse it if that would not fit."""
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, _ = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, _ = np.lib.format.read_array_header_2_0(file)
    memory.require(
        _BYTES_PER_ENTRY * math.prod(shape), f"an array of shape {shape}", "split it or thin it"
    )
    return shape


def _read_array(file: IO[bytes]) -> np.ndarray:
    _read_shape(file)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _read_matlab(path: Path, variable: str | None) -> DenseOrSparse:
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(str(path))[0] == 2:
        raise InputError("MATLAB's v7.3 format is not read: save it with the -v7 option")
    for name, shape, kind in whosmat(path):
        if kind != "sparse":
            memory.require(
                _BYTES_PER_ENTRY * math.prod(shape), f"{name}, of shape {shape},", "thin it"
            )
    found: dict[str, Any] = {}
    for name, value in loadmat(path, simplify_cells=True).items():
        if isinstance(value, dict):  # SuiteSparse keeps its matrix in a struct, as Problem.A.
            found |= {f"{name}.{field}": member for field, member in value.items()}
        else:
            found[name] = value
    square = [name for name, value in found.items() if _is_square(getattr(value, "shape", ()))]
    return found[choose_one("variable", square, variable)]


def parse_square_table(
    sheet: Sheet, decimal: str | None = None
) -> tuple[np.ndarray, list[str] | None]:
    """Return a sheet's square of numbers, and the names above it or beside it if there are any."""
    width = max(map(len, sheet.rows[-2:]))
    # A title is passed over. A row of names may lack its corner, so it can be one cell short.
    full = (i for i, row in enumerate(sheet.rows) if sum(map(bool, row)) >= max(width - 1, 2))
    body = sheet.from_row(next(full, 0))
    top, side = list(body.rows[0]), [row[0] for row in body.rows[1:]]
    above = beside = None
    if len(side) > 1 and top[-len(side) :] == side and width == len(side) + 1:
        # A symmetric matrix's own first row matches its first column too. Its corner is a number.
        if len(top) < width or not is_number(top[0]):
            above = beside = side
    elif len(body.rows) == width + 1 or not is_number(top[-1]):
        above = top
    elif not is_number(top[0]):
        beside = [top[0], *side]
    if not side:
        raise body.error(0, "a matrix needs more than this one row")
    body = body.from_row(above is not None)
    columns = body.columns(width)[beside is not None :]
    if len(columns) != len(body.rows):
        raise body.error(
            -1,
            f"a matrix must be square, and this ends with {len(body.rows)} rows of {len(columns)} "
            "values; any names above and beside it must match",
        )
    return to_numbers(body, columns, decimal), above or beside
