// A uniformly random label for each node, by the inside-out Fisher-Yates shuffle.
DEVICE void shuffle_labels(u16* labels, Stream stream) {
  Block block;
  for (int node = 0; node < NODES; node++) {
    if (node % 4 == 0) block = stream.block(LABELS, node / 4);
    int other = below(block.at(node), node + 1);
    if (other != node) labels[node] = labels[other];
    labels[other] = node;
  }
}
