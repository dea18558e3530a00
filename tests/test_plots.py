import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxgreedy as jg
from jaxgreedy import progress
from jaxgreedy.plot.field import draw_plans


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_the_map_shows_the_posterior_and_the_picks(ax):
    model = jg.GaussianProcess(jg.Grid(np.arange(6), np.arange(4)[::-1] ** 2), jg.RBF(2.0), 0.1)
    plan = jg.place(model, 3)
    assert jg.plot.sensors(plan, ax, unit="K") is ax
    std = jg.predict(model, plan.indices, np.zeros(3))[1].reshape(6, 4)
    np.testing.assert_allclose(ax.images[0].get_array(), std[:, ::-1].T)
    np.testing.assert_allclose(ax.collections[-1].get_offsets(), plan.sites)
    assert "(K)" in ax.figure.axes[1].get_ylabel()


def test_a_map_across_the_date_line_is_in_one_piece(ax):
    sites = jg.Points([[178, 0], [179, 1], [-179, 0], [-178, 2]], geographic=True)
    jg.plot.sensors(jg.place(jg.GaussianProcess(sites, jg.RBF(200), 0.1), 2), ax)
    assert np.ptp(ax.get_xlim()) < 10


def test_maps_side_by_side_share_a_scale_and_state_their_errors():
    model = jg.GaussianProcess(jg.Grid(np.arange(6), np.arange(4)[::-1] ** 2), jg.RBF(2.0), 0.1)
    plans = {"one": jg.place(model, 1), "three": jg.place(model, 3)}
    alone = [jg.plot.sensors(plan, Figure().add_subplot()) for plan in plans.values()]
    limits = np.array([ax.images[0].get_clim() for ax in alone])
    assert not np.allclose(*limits)
    for ax, name in zip(draw_plans(plans, Figure().subplots(2)), plans, strict=True):
        assert ax.images[0].get_clim() == pytest.approx((limits.min(), limits.max()))
        assert ax.get_title() == f"{name}: error {plans[name].error:.4g}"


def test_a_cut_shows_its_edges_off_the_diagonal(ax):
    path = np.array([[0, 1, 0], [1, 0, 2], [0, 2, 0]])
    result = jg.cut(path)
    order = [0, 2, 1] if result.side[0] else [1, 0, 2]
    shown = jg.plot.cut(result, path, ax).collections[0].get_array()
    np.testing.assert_allclose(shown, path[np.ix_(order, order)])


def test_the_curve_has_the_value_and_its_bound(ax):
    plan = jg.place(jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(0.1), 0.1), 5)
    bound, value = jg.plot.curve(plan, ax).lines
    assert (value.get_ydata()[-1], bound.get_ydata()[-1]) == pytest.approx(
        (plan.value, plan.upper_bound)
    )
    assert "nats" in ax.get_ylabel()


def test_content_stands_beside_chance(ax):
    study = jg.information(
        jg.gaussian_graph(12), levels=[40, 10], algorithms=["sg", "ec"], trials=40
    )
    *_, content, chance = jg.plot.content(study, ax).lines
    np.testing.assert_allclose(content.get_ydata(), study.content["ec"][::-1])
    np.testing.assert_allclose(chance.get_ydata(), study.chance["ec"][::-1])
    assert [text.get_text() for text in ax.get_legend().texts] == ["sg", "ec", "chance"]


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    with progress.progress("placing", 4) as report:
        report(2)
    assert "50%" in stream.getvalue() if terminal else not stream.getvalue()
