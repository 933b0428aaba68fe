// Draws exactly by walks; gpubn/backends/numpy/exact/walks.py is the plain form. The loader defines the
// limits, TURNED_ROUND, and IN_SHARED: whether the lanes' lists fit in shared memory.
//
// A lane makes one attempt at a time, and the lanes of a warp place their nodes in step, so that they
// read the same part of the table. Between attempts they are dealt out among the warp's unfinished
// graphs, so none is idle as the last few are retried.
#include "common/common.cuh"
#include "common/random.cuh"
#include "common/labels.cuh"
#include "common/serials.cuh"

// A loose end is the number of the node that it leaves. Its top bit marks a node's first parent.
#if NODES <= 128
typedef u8 End;
#else
typedef u16 End;
#endif
constexpr int FIRST_PARENT = 1 << (8 * sizeof(End) - 1);

// Each lane has a list of ends, and a number for each node. An odd stride spreads them over the banks.
constexpr int LIST = MOST_ENDS + MAX_CHILDREN;
__shared__ u32 shared_lists[IN_SHARED ? 32 * LANE_WORDS : 1];
static_assert((LIST + NODES) * sizeof(End) <= 4 * LANE_WORDS, "a lane's share is too small");

struct Kind {
  int parents, children;
};

DEVICE double as_double(u32 upper_half) { return __hiloint2double(upper_half, 0); }

struct Table {
  const u32* weights;
  const i64* origins;
  const i64* widths;
  const double* factors;
  const i64* factor_origins;

  // Moves `queue` past the ends that are passed over, and returns the kind of node to place. It has
  // -1 parents if the walk lands in the surplus.
  DEVICE Kind choose(int placed, int pool, int& queue, int end, u32 word) const {
    int loose = end - pool;
    int start = (int)__ldg(origins + placed) + loose * (int)__ldg(widths + placed) + end - queue, at = start;
    double target = as_double(__ldg(weights + at)) * (word * 0x1p-32);
    u32 below;
    do below = __ldg(weights + --at);
    while (below > (u32)__double2hiint(target));  // upper halves compare as doubles do
    target -= as_double(below), queue += start - 1 - at;

    int width = __ldg(widths + placed + 1);
    const u32* cell = weights + ((int)__ldg(origins + placed + 1) + loose * width + end - queue);
    const double* row = factors + ((int)__ldg(factor_origins + placed) + loose);
    double picks[MAX_PARENTS + 1] = {1, 1}, running = 0;
#pragma unroll
    for (int parents = 2; parents <= MAX_PARENTS; parents++) picks[parents] = picks[parents - 1] * max(queue - pool + 2 - parents, 0);

    // Kinds come in the order of `NodeLimits.kinds`. Those of one degree are read together, and most
    // nodes are full, so few lanes go on to the next.
    Kind chosen = {-1, 0};
    int kind = 0;
#pragma unroll
    for (int degree = MAX_DEGREE; degree > 0; degree--) {
      const int fewest = max(1, degree - MAX_CHILDREN), most = min(degree, MAX_PARENTS);
      if (chosen.parents < 0 && queue >= pool) {
        int found = fewest;
#pragma unroll
        for (int parents = fewest; parents <= most; parents++) {
          u32 weight = __ldg(cell + ((degree - 2 * parents) * width + degree - parents - 1));
          running += as_double(weight) * __ldg(row + (kind + parents - fewest) * FACTOR_ROWS) * picks[parents];
          found += running <= target;
        }
        if (found <= most) chosen = {found, degree - found};
      }
      kind += most - fewest + 1;
    }
#pragma unroll 1
    for (int children = MAX_CHILDREN; queue < pool && chosen.parents < 0 && children >= CONNECTED; children--) {
      running += as_double(__ldg(cell + children * (width + 1))) * __ldg(row + kind++ * FACTOR_ROWS);
      if (running > target) chosen = {0, children};
    }
    return chosen;
  }
};

// Returns the number of arcs, or -1 if the attempt fails. Its sources are counted in `sources`.
DEVICE int walk(const Table& table, Stream stream, u32 attempt, End* ends, int& sources) {
  int pool = 0, queue = -1, end = 0;
  sources = 0;
#pragma unroll 1
  for (int node = 0; node < NODES; node++) {
    Block block = stream.block(WALK_STEPS, attempt, 2 * node);
    Kind kind = table.choose(node, pool, queue, end, block.word[0]);
    bool failed = kind.parents < 0;
    int taken[MAX_PARENTS];
#pragma unroll
    for (int slot = 0; slot < MAX_PARENTS; slot++) {
      if (slot >= kind.parents) break;
      if (slot == 4) block = stream.block(WALK_STEPS, attempt, 2 * node + 1);
      int chosen = slot ? pool + below(block.word[slot % 4], queue - pool) : queue++;
      taken[slot] = ends[chosen];
      ends[chosen] = ends[pool];
      ends[pool++] = slot ? taken[slot] : taken[slot] | FIRST_PARENT;
#pragma unroll
      for (int earlier = 0; earlier < slot; earlier++) failed |= taken[earlier] == taken[slot];
    }
    if (failed) return -1;
#pragma unroll(MAX_CHILDREN <= 8 ? MAX_CHILDREN : 1)
    for (int child = 0; child < (MAX_CHILDREN <= 8 ? MAX_CHILDREN : kind.children); child++)
      if (IN_SHARED || child < kind.children) ends[end + child] = node;  // a spare store there costs nothing
    end += kind.children, sources += !kind.parents;
  }
  return end;
}

// Every node descends from a source, so it is enough that the sources are joined. Each node points
// towards the source that names its group.
DEVICE bool is_connected(const End* ends, int arcs, int sources, End* groups) {
#pragma unroll 1
  for (int source = 0; source < sources; source++) groups[source] = source;
  int apart = sources, node = sources - 1, own = 0;
#pragma unroll 1
  for (int arc = 0; arc < arcs && apart > 1; arc++) {
    int parent = ends[arc], group = groups[parent & ~FIRST_PARENT];
    while (groups[group] != group) group = groups[group];
    if (parent & FIRST_PARENT) groups[++node] = own = group;
    if (group != own) {
      int higher = max(group, own);
      groups[higher] = own = min(group, own), apart--;
    }
  }
  return apart == 1;
}

// The whole warp writes one lane's graph, so that its stores fall close together.
DEVICE void write_graph(u32* sets, const End* ends, int arcs, int sources) {
  const Label* labels = (const Label*)(ends + LIST);
#pragma unroll 1
  for (int from = 0, placed = sources; from < arcs; from += 32) {
    int arc = from + threadIdx.x, end = arc < arcs ? ends[arc] : 0;
    u32 firsts = __ballot_sync(~0u, end >= FIRST_PARENT);
    u32 one = labels[end & ~FIRST_PARENT], two = labels[placed + __popc(firsts << (31 - threadIdx.x)) - 1];
    u32 parent = TURNED_ROUND ? two : one, child = TURNED_ROUND ? one : two;
    if (arc < arcs) atomicOr(sets + child * WORDS + (WORDS > 1 ? parent / 32 : 0), 1u << parent % 32);
    placed += __popc(firsts);
  }
}

struct Unfinished {
  u32 graph, attempts_made;
};
__shared__ Unfinished unfinished[32];

// A warp draws `graphs_each` graphs, into sets that start empty.
KERNEL void __launch_bounds__(32)
draw_by_walks(u32* parents, u32* global_lists, const u32* weights, const i64* origins, const i64* widths,
              const double* factors, const i64* factor_origins, u64 key, u64 first_serial,
              const i64* listed_serials, u64 networks, u32 graphs_each) {
  Table table = {weights, origins, widths, factors, factor_origins};
  u64 first = (u64)blockIdx.x * graphs_each;
  u32 me = threadIdx.x, graphs = min((u64)graphs_each, networks - first);
  Serials serials = Serials{first_serial, listed_serials} + first;
  u32* lists = IN_SHARED ? shared_lists : global_lists + (u64)blockIdx.x * 32 * LANE_WORDS;
  auto list_of = [&](u32 lane) { return (End*)(lists + lane * LANE_WORDS); };
  End* ends = list_of(me);

  for (u32 begun = 0, waiting = 0; waiting || begun < graphs;) {
    u32 fresh = min(32 - waiting, graphs - begun);
    if (me - waiting < fresh) unfinished[me] = {begun + me - waiting, 0};
    waiting += fresh, begun += fresh;
    __syncwarp();
    Unfinished job = unfinished[me % waiting];
    Stream stream = {key, serials[job.graph]};
    int sources, arcs = walk(table, stream, job.attempts_made + me / waiting, ends, sources);
    __syncwarp();
    bool kept = MIN_ARCS <= arcs && arcs <= MAX_ARCS && (!CONNECTED || is_connected(ends, arcs, sources, ends + LIST));

    // Of the lanes that share a graph, the lowest made the earliest attempt.
    u32 sharers = 0;
    for (u32 other = me % waiting; other < 32; other += waiting) sharers |= 1u << other;
    u32 successes = __ballot_sync(~0u, kept) & sharers;
    bool wins = lowest_bit(successes) == (int)me;
    if (wins) Labels<1>{(Label*)(ends + LIST)}.shuffle(stream);
    __syncwarp();
    for (u32 winners = __ballot_sync(~0u, wins); winners; winners &= winners - 1) {
      int winner = lowest_bit(winners);
      auto its = [&](u32 value) { return __shfl_sync(~0u, value, winner, 32); };
      write_graph(parents + (first + its(job.graph)) * PLANE, list_of(winner), its(arcs), its(sources));
    }
    bool stays = me < waiting && !successes;
    u32 staying = __ballot_sync(~0u, stays);
    if (stays) unfinished[__popc(staying & ((1u << me) - 1))] = {job.graph, job.attempts_made + __popc(sharers)};
    waiting = __popc(staying);
  }
}
