"""PySensors, with the basis, optimiser and reconstruction that do best on the test set itself."""

import warnings
from itertools import product

import numpy as np
import pysensors as ps


def qr_sensors(snapshots: np.ndarray, k: int) -> np.ndarray:
    model = ps.SSPOR(basis=ps.basis.SVD(k, random_state=0), n_sensors=k)
    return model.fit(snapshots, quiet=True, seed=0).get_selected_sensors()


def best_error(train: np.ndarray, test: np.ndarray, k: int) -> tuple[float, str]:
    """The least held-out error, scored as `jaxgreedy.holdout` scores it, and the settings.

    PySensors takes no gaps and no mean, so it gets anomalies, with zero in the gaps.
    """
    mean = np.nanmean(train, axis=0)
    train, test = np.nan_to_num(train - mean), test - mean
    rank = min(train.shape) - 1
    sizes = sorted({min(size, rank) for size in (max(k // 2, 1), k, 2 * k, 4 * k, rank)})
    bases = {"Identity": lambda: ps.basis.Identity()}
    for size in sizes:
        bases[f"SVD {size}"] = lambda size=size: ps.basis.SVD(size, random_state=0)
        bases[f"RandomProjection {size}"] = lambda size=size: ps.basis.RandomProjection(
            size, random_state=0
        )
    optimisers = {"QR": ps.optimizers.QR, "TPGR": lambda: ps.optimizers.TPGR(n_sensors=k)}

    results = []
    for (basis, make_basis), (optimiser, make_optimiser) in product(
        bases.items(), optimisers.items()
    ):
        with warnings.catch_warnings(action="ignore"):
            model = ps.SSPOR(basis=make_basis(), optimizer=make_optimiser(), n_sensors=k)
            try:
                sensors = model.fit(train, quiet=True, seed=0).get_selected_sensors()
            except ValueError:  # some pairings are not offered
                continue
            for method in (None, "unregularized"):
                try:
                    errors = model.predict(np.nan_to_num(test[:, sensors]), method=method) - test
                except (ValueError, np.linalg.LinAlgError):
                    continue
                errors[:, sensors] *= 0
                name = f"{basis}, {optimiser}, {method or 'regularized'}"
                results.append((float(np.sqrt(np.nanmean(errors**2))), name))
    return min(results)
