"""The statistics of a graph, by name."""

RAW_STATISTICS = (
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
    "rising_arcs",
    "high_labels",
    "next_labels",
    "induced_width",
)
"""The whole numbers that the backends measure, in the order in which they return them."""

LABEL_CONTRASTS = ("rising_arcs", "high_labels", "next_labels")
"""Each changes sign under some relabelling, so in a uniform sample it is symmetric about 0:
arcs to a higher label less those to a lower; how far the ends of arcs lie above the middle label;
arcs between consecutive labels less the same with labels 0 and 1, 2 and 3, … exchanged."""

LABEL_FREE = RAW_STATISTICS[: RAW_STATISTICS.index("rising_arcs")]
"""The induced width is not among them, as its heuristic breaks ties by label."""


def reported(nodes: int) -> dict[str, tuple[str, float]]:
    """Each statistic that users see: the raw one it comes from, and the factor between them."""
    per_node = {"mean_degree": "arcs", "mean_markov_blanket": "moral_edges"}
    names = """
        arcs sources sinks longest_path mean_degree max_degree max_parents max_children components
        v_structures independent_pairs mean_markov_blanket induced_width
    """
    return {
        name: (per_node[name], 2 / nodes) if name in per_node else (name, 1)
        for name in names.split()
    }
