"""Matrices from .npy, .npz, .mat and text files. Nothing is ever unpickled."""

import math
import zipfile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..runtime import memory
from .source import Form, parsing, reading, refuse_unused, the_one
from .summary import span
from .tables.cells import is_number, to_numbers
from .tables.sheet import Sheet, read_sheet
from .tables.workbooks import refuse_sheet

if TYPE_CHECKING:
    from ..placement.models.matrix import Matrix

BINARY = (".npy", ".npz", ".mat")


def read_covariance(
    path: str | Path,
    variable: str | None = None,
    decimal: str | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> "Matrix":
    """A covariance matrix, or a stack of them, as a model for `place`. It has a `summary`."""
    from ..placement.models.matrix import Matrix  # which a graph's reader has no need of
    from ..placement.sites.sites import unplaced

    with reading(path) as path:
        refuse_sheet([path], sheet)
        if path.suffix.lower() in BINARY:
            refuse_unused("a binary file", decimal=decimal, format=format, encoding=encoding)
            matrix, ids = read_binary(path, variable), None
            if hasattr(matrix, "toarray"):
                memory.require(
                    8 * math.prod(matrix.shape), "the full matrix", "give a kernel instead"
                )
                matrix = matrix.toarray()
        else:
            refuse_unused("a matrix as text", variable=variable)
            matrix, ids = square_table(read_sheet(path, Form(format, encoding, sheet)), decimal)
        model: Any = Matrix(matrix)
        if ids:
            model.sites = unplaced(len(matrix), ids)
    shape, variances = " x ".join(map(str, matrix.shape)), span(matrix.diagonal(0, -2, -1))
    model.summary = f"{path}: a {shape} covariance, with variances {variances}"
    return model


def read_binary(path: Path, variable: str | None) -> Any:
    """A NumPy array or a SciPy sparse matrix."""
    suffix = path.suffix.lower()
    with parsing(f"a {suffix} file"):
        if suffix == ".mat":
            return _from_matlab(path, variable)
        if suffix == ".npy":
            refuse_unused("one array", variable=variable)
            with path.open("rb") as file:
                return _array(file)
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            headers = {name: _header(archive.open(f"{name}.npy")) for name in names}
            if {"format", "shape", "data"} <= set(names):
                from scipy.sparse import load_npz

                return load_npz(path)
            matrices = [name for name, shape in headers.items() if _is_square(shape)]
            return _array(archive.open(the_one("variable", matrices, variable) + ".npy"))


def whole_if_exact(matrix: Any) -> Any:
    """Integers that a format stores as floats give integer cut values."""
    values = matrix.tocoo().data if hasattr(matrix, "tocoo") else matrix
    exact = values.dtype.kind == "f" and (abs(values) < 2**53).all() and not (values % 1).any()
    return matrix.astype(np.int64) if exact else matrix


def _is_square(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and shape[-1] == shape[-2] > 1


def _header(file: IO[bytes]) -> tuple[int, ...]:
    """The shape that an array claims, if that would fit."""
    form = np.lib.format
    read = (
        form.read_array_header_1_0
        if form.read_magic(file) == (1, 0)
        else form.read_array_header_2_0
    )
    shape = read(file)[0]
    memory.require(16 * math.prod(shape), f"an array of shape {shape}", "split it or thin it")
    return shape


def _array(file: IO[bytes]) -> np.ndarray:
    _header(file)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _from_matlab(path: Path, variable: str | None) -> Any:
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(str(path))[0] == 2:
        raise InputError("MATLAB's v7.3 format is not read: save it with the -v7 option")
    for name, shape, kind in whosmat(path):
        if kind != "sparse":
            memory.require(16 * math.prod(shape), f"{name}, of shape {shape},", "thin it")
    found: dict[str, Any] = {}
    for name, value in loadmat(path, simplify_cells=True).items():
        fields = (
            {f"{name}.{k}": v for k, v in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
        found |= {k: v for k, v in fields.items() if _is_square(getattr(v, "shape", ()))}
    return found[the_one("variable", list(found), variable)]


def square_table(sheet: Sheet, decimal: str | None = None) -> tuple[np.ndarray, list[str] | None]:
    """A square of numbers, with the names above it or beside it if there are any."""
    width = max(map(len, sheet.rows[-2:]))
    full = (i for i, row in enumerate(sheet.rows) if sum(map(bool, row)) >= max(width - 1, 2))
    body = sheet.below(next(full, 0))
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
    body = body.below(above is not None)
    columns = body.columns(width)[beside is not None :]
    if len(columns) != len(body.rows):
        raise body.error(
            -1,
            f"a matrix must be square, and this ends with {len(body.rows)} rows of {len(columns)} "
            "values; any names above and beside it must match",
        )
    return to_numbers(body, columns, decimal), above or beside
