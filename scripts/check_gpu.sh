#!/usr/bin/env bash
# Checks and times everything on a GPU machine, from a checkout, installing nothing.
# Needs CuPy, gpubn's other dependencies, pytest, pytest-xdist, hypothesis and networkx.
#
#   scripts/check_gpu.sh [STAGE...]
#
# With no stage named, it runs them all in order. A stage fails if it takes ten minutes.
set -uo pipefail
cd "$(dirname "$0")/.."
export PYTHON=${PYTHON:-python3} OMP_NUM_THREADS=1
stages=(start tests layouts sanitizer time-graphs time-analysis time-output histogram)

benchmark() { "$PYTHON" -m scripts.benchmark --backend cuda --seconds 0.2 "$@"; }

sanitize() {
  if ! command -v compute-sanitizer >/dev/null; then
    echo "skipped: compute-sanitizer is not installed"
    return
  fi
  # Few chains would not get the layouts of a full GPU, so these tests choose each by hand.
  local chosen="(every_layout and 20) or split_easily or short_launches or huge or exact_draws or test_walks"
  for tool in memcheck racecheck synccheck; do
    compute-sanitizer --tool "$tool" --error-exitcode 1 \
      "$PYTHON" -m pytest -q -p no:benchmark -m gpu -k "$chosen" --tb=short || return
  done
}

run_stage() {
  case $1 in
    start)
      "$PYTHON" -m gpubn info &&
        CUPY_CACHE_DIR=$(mktemp -d) "$PYTHON" -m gpubn sample --chains 4096 --backend cuda ;;
    tests) "$PYTHON" -m pytest -q -n auto -p no:benchmark -m gpu --tb=short ;;
    layouts) "$PYTHON" -m scripts.check_layouts ;;
    sanitizer) sanitize ;;
    time-graphs) benchmark chains widths paper exact tables ;;
    time-analysis) benchmark data queries inference questions batches ;;
    time-output) benchmark files store commands ;;
    histogram) "$PYTHON" -m gpubn uniformity --nodes 7 --count 1e10 --seed 1 --backend cuda ;;
  esac
}
export -f benchmark sanitize run_stage

for stage in "$@"; do
  if [[ " ${stages[*]} " != *" $stage "* ]]; then
    echo "there is no stage $stage: choose from ${stages[*]}" >&2
    exit 2
  fi
done

failed=()
for stage in ${*:-${stages[*]}}; do
  echo "== $stage"
  began=$SECONDS
  timeout --foreground 590 bash -c 'run_stage "$0"' "$stage" || failed+=("$stage")
  echo "== $stage took $((SECONDS - began)) s"
  [[ ${failed[*]:-} == start ]] && break  # nothing else can work
done
[[ ${#failed[@]} == 0 ]] || { echo "failed: ${failed[*]}"; exit 1; }
