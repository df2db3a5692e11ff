import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from bagwise import APR, DDSVM, EMDD, MILES, SMILE, CitationKNN, DiverseDensity, SingleInstanceSVM

RNG = np.random.default_rng(0)
# Small whole numbers, so that there are many ties to break.
BAGS = [RNG.integers(0, 3, (6, 5)).astype(float) for _ in range(20)]
LABELS = np.arange(20) % 2


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator", [APR, DiverseDensity, EMDD, DDSVM, MILES, SMILE, CitationKNN, SingleInstanceSVM]
)
def test_fit_ignores_the_order_of_instances(estimator, storage):
    model, rng = estimator(), np.random.default_rng(1)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    one, other = (
        model.fit([storage(rng.permutation(bag)) for bag in BAGS], LABELS).decision_function(BAGS)
        for _ in range(2)
    )
    assert_array_equal(one, other)
