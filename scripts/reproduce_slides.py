"""Draw slides 15 to 18 of Bian, Gronskiy and Buhmann (2015), and print our figures beside theirs.

python scripts/reproduce_slides.py [FOLDER [TRIALS]]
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
PUBLISHED = {  # read off the slides' figures
    ("gaussian", "content"): (7.3, 1.8, 1.4, 0.5),
    ("reversal", "content"): (28, 1.1, 0.95, 0.6),
    ("gaussian", "mean_peak"): (15.3, 3.6, 2.8, 1.2),
}


def main(folder: str = "slides", trials: str = "1000") -> None:
    sigmas = [0, 1, 2, 5, 10, 15, 25, 50, 75, 100, 125, 150, 200, 250]
    flips = [0, 0.01, 0.02, 0.05, *(np.arange(2, 19) / 20), 0.95, 0.98, 0.99, 1]
    studies = {
        "gaussian": jg.information(jg.gaussian_graph(100), "gaussian", sigmas, trials=int(trials)),
        "reversal": jg.information(jg.bipartite_graph(100), "reversal", flips, trials=int(trials)),
    }
    draw(studies, Path(folder))
    compare(studies)
    check_claims(studies)


def draw(studies: dict[str, jg.Study], folder: Path) -> None:
    def logarithmic(study: jg.Study, algorithms: tuple[str, ...], ax) -> None:
        jg.plot.content(study, ax, algorithms).set(yscale="log", ylim=(0.2, 120))

    slides = {
        15: [
            partial(jg.plot.steps, s, level=SHOWN[n], algorithms=RANKED) for n, s in studies.items()
        ],
        16: [partial(jg.plot.content, study) for study in studies.values()],
        17: [partial(logarithmic, study, RANKED[:2]) for study in studies.values()],
        18: [partial(logarithmic, study, RANKED[1:]) for study in studies.values()],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for number, panels in slides.items():
        save(folder / f"slide{number}.png", panels)


def compare(studies: dict[str, jg.Study]) -> None:
    print("| Noise | Statistic | Algorithm | Published | Ours | Chance | Step | Quality |")
    print("|---" * 8 + "|")
    for (noise, statistic), figures in PUBLISHED.items():
        study = studies[noise]
        row = list(study.levels).index(SHOWN[noise])
        chance = study.chance if statistic == "content" else study.mean_peak_chance
        for name, figure in dict(zip(RANKED, figures, strict=True), rdgreedy="").items():
            ours, rest = f"{getattr(study, statistic)[name][row]:.2f}", " | "
            if statistic == "content":
                ours += f" ± {study.content_stderr[name][row]:.2f}"
                rest = f"{study.best_step[name][row]} | {study.quality[name][row]:.3f}"
            cells = f"{noise} {SHOWN[noise]}", f"`{statistic}`", f"`{name}`", figure, ours
            print("|", " | ".join(map(str, cells)), f"| {chance[name][row]:.2f} | {rest} |")


def check_claims(studies: dict[str, jg.Study]) -> None:
    for noise, study in studies.items():
        levels, clean = study.levels, np.isin(study.levels, [0] if noise == "gaussian" else [0, 1])
        print(f"\n{noise}, {np.sum(~clean)} noisy levels")
        print("  bits with no noise:", {float(b) for n in RANKED for b in study.content[n][clean]})
        for name, bits in study.bits.items():
            falls = (bits[:, -1] < 0.1 * study.content[name]) & (study.best_step[name] > 0)
            print(f"  {name} does not rise, peak and fall at", levels[~clean & ~falls].tolist())
            margin = 2 * np.sqrt(2) * study.content_stderr[name]
            luck = study.content[name] - study.chance[name] < margin
            print(f"  {name} is no better than chance at", levels[~clean & luck].tolist())
        for upper, lower in pairwise(RANKED):
            lead = study.content[upper] - study.content[lower]
            margin = 2 * np.hypot(study.content_stderr[upper], study.content_stderr[lower])
            print(
                f"  {upper} is below {lower} at", levels[~clean & (lead < -margin)].tolist(), end=""
            )
            print(" and level with it at", levels[~clean & (abs(lead) <= margin)].tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
