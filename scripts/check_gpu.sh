#!/usr/bin/env bash
# Checks and times everything on a GPU machine, from a checkout, installing nothing.
# Needs CuPy, gpubn's other dependencies, pytest, pytest-xdist, hypothesis and networkx.
set -uo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
export OMP_NUM_THREADS=1
failed=0

stage() {
  echo "== $*"
  local began=$SECONDS
  "$python" "$@" || failed=1
  echo "== $((SECONDS - began)) s"
}

stage -m gpubn info
CUPY_CACHE_DIR=$(mktemp -d) stage -m gpubn sample --chains 4096 --backend cuda  # nothing cached
[ "$failed" = 0 ] || exit 1
stage -m pytest -q -n auto -p no:benchmark -m gpu --tb=short
stage -m scripts.benchmark --backend cuda --seconds 0.2
stage -m gpubn uniformity --nodes 7 --count 1e10 --seed 1 --backend cuda
exit "$failed"
