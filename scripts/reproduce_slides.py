"""Draw slides 15 to 18 of Bian, Gronskiy and Buhmann (2015), and print our figures beside theirs.

python scripts/reproduce_slides.py [FOLDER [TRIALS A MASTER]]
"""

import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import jaxgreedy as jg
from jaxgreedy.plot.axes import save

RANKED = ("ec", "d2greedy", "sg", "sg3")
SHOWN = {"gaussian": 125, "reversal": 0.65}
PUBLISHED = {  # These were read off the slides' figures.
    ("gaussian", "content"): (7.3, 1.8, 1.4, 0.5),
    ("reversal", "content"): (28, 1.1, 0.95, 0.6),
    ("gaussian", "mean_peak"): (15.3, 3.6, 2.8, 1.2),
}
LEVELS = {
    "gaussian": [0, 1, 2, 5, 10, 15, 25, 50, 75, 100, 125, 150, 200, 250],
    "reversal": [0, 0.01, 0.02, 0.05, *(np.arange(2, 19) / 20), 0.95, 0.98, 0.99, 1],
}
MASTERS = {
    noise: [make(100, seed) for seed in range(20)]
    for noise, make in (("gaussian", jg.gaussian_graph), ("reversal", jg.bipartite_graph))
}


def main(folder: str = "slides", trials: str = "250") -> None:
    def sweeps(**options) -> dict[str, jg.Study]:
        return {
            noise: jg.information(MASTERS[noise], noise, levels, trials=int(trials), **options)
            for noise, levels in LEVELS.items()
        }

    studies, shuffled = sweeps(), sweeps(shuffle=True, algorithms=RANKED)
    draw(studies, Path(folder))
    beside_published(studies, shuffled)
    between_masters()
    for order, some in (("index", studies), ("random", shuffled)):
        for noise, study in some.items():
            print(f"\n{noise}, in {order} order")
            check_claims(study)
    print(jg.information(MASTERS["reversal"], "reversal", trials=int(trials), ties="own"))


def draw(studies: dict[str, jg.Study], folder: Path) -> None:
    """Save a picture for each slide, and one of the excess."""

    def logarithmic(study: jg.Study, algorithms: tuple[str, ...], ax) -> None:
        jg.plot.content(study, ax, algorithms).set(yscale="log", ylim=(0.2, 120))

    slides = {
        15: [
            partial(jg.plot.steps, s, level=SHOWN[n], algorithms=RANKED) for n, s in studies.items()
        ],
        16: [partial(jg.plot.content, study, algorithms=RANKED) for study in studies.values()],
        17: [partial(logarithmic, study, RANKED[:2]) for study in studies.values()],
        18: [partial(logarithmic, study, RANKED[1:]) for study in studies.values()],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for number, panels in slides.items():
        save(folder / f"slide{number}.png", panels)
    save(folder / "excess.png", [partial(jg.plot.excess, study) for study in studies.values()])


def beside_published(studies: dict[str, jg.Study], shuffled: dict[str, jg.Study]) -> None:
    """Print a table of our figures beside the slides' own."""
    heads = "Noise | Algorithm | Published | One master | 20 masters | In random order | Excess"
    print(f"| {heads} | Disjoint | Quality | Test quality |\n" + "|---" * 10 + "|")
    for (noise, statistic), figures in PUBLISHED.items():
        one, study = jg.information(MASTERS[noise][0], noise), studies[noise]
        at = LEVELS[noise].index(SHOWN[noise])
        for name, figure in zip(RANKED, figures, strict=True):
            cells = [f"{noise} {SHOWN[noise]}", f"`{name}`", f"{figure}"]
            for source, row in ((one, 0), (study, at), (shuffled[noise], at)):
                cells.append(f"{getattr(source, statistic)[name][row]:.2f}")
                if statistic == "content":
                    cells[-1] += f" ± {source.content_stderr[name][row]:.2f}"
            if statistic == "content":
                cells.append(f"{study.excess[name][at]:.2f} ± {study.excess_stderr[name][at]:.2f}")
                cells.append(f"{study.disjoint[name][at]:.0%}")
                cells += [f"{q[name][at]:.3f}" for q in (study.quality, study.test_quality)]
            print("|", " | ".join(cells), "|")


def between_masters() -> None:
    """Print how far the content differs from one master to another."""
    sigmas = [5, 10, 25, 125]
    for shuffle in (False, True):
        print(f"\nleast and most content of a master at sigma {sigmas}, shuffle={shuffle}")
        each = [jg.information(m, levels=sigmas, shuffle=shuffle) for m in MASTERS["gaussian"]]
        for name in RANKED:
            by_level = np.transpose([study.content[name] for study in each])
            print(f"| `{name}` |", *(f"{row.min():.2f} to {row.max():.2f} |" for row in by_level))


def check_claims(study: jg.Study) -> None:
    """Print the levels at which each of the slides' claims fails."""
    levels = study.levels
    noisy = (levels > 0) & (levels < 1 if study.settings["noise"] == "reversal" else True)
    print(
        "  bits with no noise:", {float(b) for name in RANKED for b in study.content[name][~noisy]}
    )
    for name, bits in study.bits.items():
        falls = (bits[:, -1] < 0.1 * study.content[name]) & (study.best_step[name] > 0)
        print(f"  {name} does not rise, peak and fall at", levels[noisy & ~falls].tolist())
        luck = study.verdict[name] == "level with chance"
        print(f"  {name} is level with chance at", levels[noisy & luck].tolist())
    for by in ("content", "excess"):
        for upper, lower in pairwise(RANKED):
            lead = study.compare(upper, lower, by)
            clear = lead.p_value < 0.05
            below, level = (
                levels[noisy & x].tolist() for x in (clear & (lead.difference < 0), ~clear)
            )
            print(f"  by {by}, {upper} is below {lower} at {below} and level with it at {level}")


if __name__ == "__main__":
    main(*sys.argv[1:])
