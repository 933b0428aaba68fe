import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpubn.graphs.limits import allowed_values, inside
from gpubn.graphs.small_graphs import SmallGraphs
from gpubn.graphs.space import Space
from gpubn.graphs.statistics import RAW_STATISTICS
from tests.brute_force import all_dags, obeys
from tests.strategies import legal_space_options


@given(legal_space_options(st.integers(1, 4)))
def test_the_limits_agree_with_brute_force(options):
    graphs, space = all_dags(options["nodes"]), Space.of(**options)
    assert np.array_equal(inside(space, SmallGraphs.of(graphs)), obeys(graphs, **options))
    assert set(allowed_values(space)) <= set(RAW_STATISTICS)
