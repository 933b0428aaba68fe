// Drawing data from networks, and scoring it. gpubn/backends/numpy/analysis/ has the plain forms.
//
// A block is one warp, and works on a tile of rows. The loader defines:
//   ONE_NETWORK  whether a tile's rows are all of one network; if not, each lane follows its own
//   LANE_ROWS    how many of them a lane has
//   IN_SHARED    whether the tile is in shared memory, or else in `scratch`
//   FORCING      whether there are interventions
//   ON_GRID      see gpubn/tables/layout.py
// and also the COARSE_BITS, FINE_BITS and SALT_PART of cell_draws.py.
#include "common/common.cuh"
#include "common/random.cuh"
#include "tables/table_start.cuh"
#include "analysis/data_tile.cuh"
#include "analysis/families.cuh"
#include "analysis/simulate.cuh"
#include "analysis/score.cuh"
