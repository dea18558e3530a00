"""How the pairs' counts are summed, and the means, errors and tests that follow from the sums."""
