"""Does a cut drawn from an early approximation set do better on the second graph than the last?

It prints the mean share of the second graph's weight that is cut, over 20 masters of 5 pairs each.
"""

import numpy as np

import jaxgreedy as jg

N, STEPS = 100, [0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 98, 99]
MASTERS, TRIALS = 20, 5


def draw_pair(noise: str, level: float, number: int) -> np.ndarray:
    """Draw two noisy copies of one of the slides' masters."""
    random = np.random.default_rng(number)
    if noise == "gaussian":
        copies = (jg.gaussian_graph(N, number % MASTERS) + random.normal(0, level, (2, N, N))).clip(
            0
        )
    else:
        master = jg.bipartite_graph(N, number % MASTERS)
        copies = np.where(random.random((2, N, N)) < level, 11 - master, master)
    return np.triu(copies, 1) + np.triu(copies, 1).mT


def mean_shares(pairs: list[np.ndarray], algorithm: str) -> np.ndarray:
    """Return the share of the second graph that the first's set cuts, by master and step."""
    shares = np.zeros((len(pairs), len(STEPS)))
    for row, (first, second) in zip(shares, pairs, strict=True):
        for column, step in enumerate(STEPS):
            separation = jg.approximation_set(first, algorithm, step).separation
            row[column] = np.vdot(separation, second) / second.sum()
    return shares.reshape(TRIALS, MASTERS, -1).mean(axis=0)


def main() -> None:
    print("| Noise | Algorithm | Best early step | Final cut | Gain by stopping |")
    print("|---" * 5 + "|")
    for noise, level in (("gaussian", 25), ("gaussian", 125), ("reversal", 0.3)):
        pairs = [draw_pair(noise, level, number) for number in range(TRIALS * MASTERS)]
        for name in ("d2greedy", "sg3", "ec"):
            shares = mean_shares(pairs, name)
            mean = shares.mean(axis=0)
            best = mean[:-2].argmax()  # Step 98 is not early, since `ec` is done by then.
            gains = shares[:, best] - shares[:, -1]
            stderr = gains.std(ddof=1) / MASTERS**0.5
            print(
                f"| {noise} {level} | `{name}` | {mean[best]:.4f} at step {STEPS[best]} |",
                f"{mean[-1]:.4f} | {gains.mean():+.5f} ± {stderr:.5f} |",
            )


if __name__ == "__main__":
    main()
