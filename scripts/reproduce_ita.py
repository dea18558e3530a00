"""Print our figures beside those of Bian, Gronskiy and Buhmann (ITA 2016), in bits a vertex."""

import numpy as np

import jaxgreedy as jg

N, SIGMAS = 50, [0, 10, 30, 58]
PUBLISHED = {  # The bits at each sigma, and then the cut's share at the last.
    "ec": (0.980, 0.523, 0.302, 0.158, 0.4845),
    "d2greedy": (0.980, 0.237, 0.123, 0.062, 0.5251),
    "gw": (0.803, 0.719, 0.246, 0.004, 0.5354),
}


def print_row(
    label: str, bits: np.ndarray, stderr: np.ndarray | None = None, last: str = ""
) -> None:
    """Print a row of the table, in bits a vertex."""
    errors = [""] * len(bits) if stderr is None else [f" ± {x / N:.3f}" for x in stderr]
    cells = [f"{value / N:.3f}{error}" for value, error in zip(bits, errors, strict=True)]
    print(f"| {label} | {' | '.join(cells)} | {last} |")


def main() -> None:
    masters = [jg.gaussian_graph(N, seed, mean=300) for seed in range(20)]
    options = {"levels": SIGMAS, "trials": 50}
    greedy = jg.information(masters, algorithms=["ec", "d2greedy"], shuffle=True, **options)
    sampled = jg.sampled_information(masters, samples=100_000, **options)
    print("| sigma |", *(f"{sigma} |" for sigma in SIGMAS), "Cut's share at 58 |")
    print("|---" * 6 + "|")
    for name, figures in PUBLISHED.items():
        study = sampled if name == "gw" else greedy
        print_row(f"`{name}`, published", N * np.array(figures[:4]), last=f"{figures[4]}")
        share = f"{study.quality[name][-1]:.4f}"
        print_row("our `content`", study.content[name], study.content_stderr[name], share)
        if name != "gw":
            print_row("our `mean_peak`", study.mean_peak[name])
        print_row("our `excess`", study.excess[name], study.excess_stderr[name])
    alone = [jg.information(master, "gaussian", SIGMAS, ["ec", "d2greedy"]) for master in masters]
    for name in greedy.bits:
        for label, pick in (("least", np.min), ("most", np.max)):
            print_row(
                f"`{name}` in index order, {label}", pick([s.content[name] for s in alone], axis=0)
            )
    print("\nunseen:", sampled.unseen["gw"], "under", sampled.floor / N)
    for samples in (10_000, 1_000_000):
        other = jg.sampled_information(masters, "gaussian", SIGMAS, "gw", samples, 10, chance=False)
        print_row(f"{samples:,} samples", other.content["gw"], other.content_stderr["gw"])

    noise = np.triu(np.random.default_rng(0).normal(0, 58, (20, N, N)), 1)
    noisy = (masters + noise + noise.mT).clip(0)
    best = jg.cut(noisy, "gw", restarts=1000).value / noisy.sum(axis=(1, 2)) * 2
    print(f"the best of 1000 hyperplanes cuts {best.mean():.4f}")


if __name__ == "__main__":
    main()
