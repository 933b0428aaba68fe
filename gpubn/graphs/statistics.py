"""The statistics of a graph, by name."""

LABEL_FREE = (
    "arcs",
    "sources",
    "sinks",
    "longest_path",
    "max_degree",
    "max_parents",
    "max_children",
    "squared_parents",
    "squared_children",
    "triangles",
    "v_structures",
    "components",
    "independent_pairs",
    "moral_edges",
)
"""These ignore labels. The uniformity test compares their laws with those of a reference."""

LABEL_CONTRASTS = (
    # This counts the arcs to a higher label, less those to a lower.
    "rising_arcs",
    # This sums how far the ends of arcs lie above the middle label.
    "high_labels",
    # This counts the arcs between consecutive labels, less the same with labels 0 and 1, 2 and 3,
    # and so on, exchanged.
    "next_labels",
)
"""Each of these changes sign under some relabelling, so its law must be symmetric about 0."""

RAW_STATISTICS = (*LABEL_FREE, *LABEL_CONTRASTS, "induced_width")
"""The backends measure these whole numbers, and return them in this order.

The width is of neither sort, as its heuristic breaks ties by label.
"""


def reported(nodes: int) -> dict[str, tuple[str, float]]:
    """Map each statistic that users see to the raw one behind it, and the factor between them."""
    per_node = {"mean_degree": "arcs", "mean_markov_blanket": "moral_edges"}
    names = """
        arcs sources sinks longest_path mean_degree max_degree max_parents max_children components
        v_structures independent_pairs mean_markov_blanket induced_width
    """
    return {
        name: (per_node[name], 2 / nodes) if name in per_node else (name, 1)
        for name in names.split()
    }
