"""Stored files that were damaged, and locks that were left behind."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy import locks

SAVED = Path(__file__).parent / "asc/saved"


def test_a_model_with_zeroed_bytes_is_refused_or_unharmed(tmp_path):
    pytest.importorskip("netCDF4")
    model = jg.empirical(np.random.default_rng(0).normal(size=(20, 60)))
    jg.io.write(model, path := tmp_path / "model.nc")
    whole, messages = path.read_bytes(), []
    for start in range(0, len(whole.rstrip(b"\0")), 700):
        damaged = tmp_path / f"{start}.nc"
        damaged.write_bytes(whole[:start] + bytes(16) + whole[start + 16 :])
        try:
            loaded = jg.load_model(damaged)
        except jg.InputError as error:
            messages.append(str(error))
            continue
        for name in ("factor", "mean", "noise", "unseen", "support"):
            np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))
    assert sum("checksum" in message for message in messages) > 5


@pytest.mark.parametrize("name", ["v1.json", "v2.json"])
def test_an_old_study_whose_pairs_disagree_with_its_sums_is_refused(name, tmp_path):
    document = json.loads((SAVED / name).read_text())
    halved = {key: document[key] // 2 for key in ("pairs", "trials") if key in document}
    (tmp_path / name).write_text(json.dumps(document | halved))
    with pytest.raises(jg.InputError, match="damaged"):
        jg.load_study(tmp_path / name)


def test_a_studys_checksum_sees_a_change_and_not_a_respelling(tmp_path):
    path = tmp_path / "study.json"
    study = jg.information(jg.gaussian_graph(7), levels=[25], algorithms="sg", trials=9, out=path)
    document = json.loads(path.read_text())
    document["settings"]["levels"] = [25]  # JavaScript writes 25.0 so.
    path.write_text(json.dumps(document, indent=2, sort_keys=True))
    np.testing.assert_allclose(jg.load_study(path).bits["sg"], study.bits["sg"])
    document["settings"]["levels"] = [26]
    path.write_text(json.dumps(document))
    with pytest.raises(jg.InputError, match="checksum"):
        jg.load_study(path)


@pytest.fixture
def without_flock(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    monkeypatch.setattr(locks, "_HEARTBEAT", 0.05)


@pytest.mark.filterwarnings("ignore:flock")
def test_without_flock_a_dead_hosts_lock_is_taken_over(tmp_path, without_flock, monkeypatch):
    monkeypatch.setattr(locks, "_SILENCE", 0.3)
    (marker := tmp_path / ".study.json.lock").write_text("4321\nanother-host\n")
    with locks.exclusively(tmp_path / "study.json"):
        assert marker.read_text().startswith(str(os.getpid()))
    assert not marker.exists()


@pytest.mark.filterwarnings("ignore:flock")
def test_without_flock_a_live_runs_lock_holds(tmp_path, without_flock):
    path = tmp_path / "study.json"
    refused = pytest.raises(jg.InputError, match="another run")
    with locks.exclusively(path), refused, locks.exclusively(path):
        pass
