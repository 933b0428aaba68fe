// Statistics of finished graphs, and queries on them. The loader defines TEAM, BLOCK and SPREAD_SETS.
#include "common.cuh"
#include "team.cuh"
#include "node_set.cuh"
#include "dag.cuh"
#include "queries.cuh"
#include "statistics.cuh"
