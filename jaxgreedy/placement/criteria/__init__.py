"""What a placement maximises, one criterion a file.

`criterion` holds the little that every criterion must give, and `optional` what some give besides.
"""

from ...checks import check_choice
from .criterion import Criterion
from .entropy import Entropy
from .information import MutualInformation
from .variance import VarianceReduction

CRITERIA = {kind.name: kind for kind in (MutualInformation, Entropy, VarianceReduction)}


def as_criterion(criterion: str | Criterion) -> Criterion:
    """Return the criterion of this name, or the user's own as it is."""
    if isinstance(criterion, Criterion):
        return criterion
    return CRITERIA[check_choice("criterion", criterion, CRITERIA)]()
