"""Everything that decides what a seed gives, apart from the algorithms themselves.

A change to anything that is defined or named here must raise `gpubn.random.keys.STREAM`, unless it
changes only which method `auto` takes. These constants stay beside the logic that explains them:

- the layout of counters: `Purpose` and `PART_BITS` in gpubn/random/philox.py, and `NODE_BITS` in
  gpubn/graphs/space.py;
- a chain's moves and default steps: the tables in gpubn/graphs/regimes.py, and the foldings in
  gpubn/graphs/schedule.py;
- a chain's start: gpubn/graphs/start.py and gpubn/graphs/narrow_search.py;
- whether wide graphs are drawn again: the fitted estimate in gpubn/graphs/width_limits.py;
- the exact samplers' tables: `widest_layer` in gpubn/graphs/exact.py, and all the constants of
  gpubn/graphs/weight_search.py, gpubn/graphs/walks.py and gpubn/graphs/walk_windows.py;
- probabilities: `GRID` in gpubn/tables/prior.py, `STRENGTH_GRID` in gpubn/tables/layout.py, and the
  rounds of gpubn/tables/tries.py;
- data: gpubn/backends/cell_draws.py, the counters in gpubn/runs/experiments.py, and for posterior
  draws all of gpubn/backends/orders.py;
- the words that are passed to `derive_key`, wherever it is called, as for the pilots' fixed key.

The rest is tuning, and changes no network. That includes every constant whose name ends in
`_AT_ONCE`, and every size or threshold by which a backend or a kernel divides up its work.
"""

# How a redraw takes its subset.

FEW_MEMBERS = 4
"""Up to this many members are always drawn one by one. For more, coins may be tried first."""
COINS_FROM_ONE_IN = 3
"""Coins are tried if at least one candidate in this many may be taken."""

# How table rows are drawn.

MOST_STATES_BY_CUTS = 9
"""At alpha 1, table rows are gaps between sorted cuts if no node may have more states than this."""
NODE_STRIDE = 0x61C8864680B583EB
"""A table that is redrawn for strength has its network's serial, plus this times its node.

It comes from the golden ratio, which keeps the serials of two nodes over 2^50 networks apart.
"""

# Where a chain keeps within a limit on width. It measures its graph at most steps, so past these
# sizes it is neither timely nor calibrated, and wide graphs are drawn again instead.

MAX_NODES_UNDER_A_WIDTH = 128
MAX_STEPS_UNDER_A_WIDTH = 10_000_000

# Which method `auto` takes.

MAX_NODES_BY_WALKS = 1200
"""The windows of the walks' tables are measured up to here, where a table takes up to 600 MB."""
CHEAP_CELLS = 77 * 10**6
"""A table of walks with this many cells takes about 300 MB."""
CHEAP_WORK_PER_NODE = 11 * 10**5
"""A table that takes this much work is made in about the time that NumPy takes over one chain."""
MOST_ATTEMPTS_BY_CHOICE = 256
"""Walks that take more attempts than this lose to a chain, however slow that is."""
FIRST_PILOT_ROUND, LARGEST_PILOT_ROUND = 2**8, 2**13
"""A pilot of walks makes its attempts in rounds, which grow from the one size to the other."""
FEWEST_WALKS_KEPT, ENOUGH_WALKS_KEPT = 8, 32
"""A pilot fails if it keeps fewer walks than the first, and stops once it has the second."""
FEWEST_NODES_IN_A_MODEL = 12
"""A pilot first tries a model of a quarter of the size, if that has at least this many nodes."""


def cost_of_a_step(nodes: int, by_walks: bool) -> float:
    """Return how many nodes an exact attempt places in the time of one step of a chain.

    This is for the backend on which steps are cheapest. Up to 64 nodes, a GPU runs a chain in a
    single thread.
    """
    if by_walks:
        return 2 if nodes <= 32 else 4
    return max(2, nodes / 6) if nodes <= 64 else 30
