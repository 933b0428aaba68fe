// Queries on finished graphs. The loader defines TEAM, BLOCK and SPREAD_SETS.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "analysis/dag.cuh"
#include "analysis/queries.cuh"
