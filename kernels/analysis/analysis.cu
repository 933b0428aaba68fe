// Statistics of finished graphs, and queries on them. The loader defines TEAM, BLOCK and SPREAD_SETS.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "analysis/dag.cuh"
#include "analysis/queries.cuh"
#include "analysis/statistics.cuh"
