// Returns where a node's table starts among its network's probabilities, from where each of them ends.
DEVICE u32 table_start(const u32* ends, int node) { return node ? ends[node - 1] : 0; }
