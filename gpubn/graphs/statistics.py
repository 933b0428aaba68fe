"""The statistics of a graph, by name."""

from enum import Enum, auto


class Use(Enum):
    """The uniformity test uses each statistic in one of these ways."""

    LABEL_FREE = auto()
    """It ignores labels, and its law is compared with that of a reference."""
    LABEL_CONTRAST = auto()
    """It changes sign under some relabelling, so its law must be symmetric about 0."""
    NONE = auto()


USES = {
    "arcs": Use.LABEL_FREE,
    "sources": Use.LABEL_FREE,
    "sinks": Use.LABEL_FREE,
    "longest_path": Use.LABEL_FREE,
    "max_degree": Use.LABEL_FREE,
    "max_parents": Use.LABEL_FREE,
    "max_children": Use.LABEL_FREE,
    "squared_parents": Use.LABEL_FREE,
    "squared_children": Use.LABEL_FREE,
    "triangles": Use.LABEL_FREE,
    "v_structures": Use.LABEL_FREE,
    "components": Use.LABEL_FREE,
    "independent_pairs": Use.LABEL_FREE,
    "moral_edges": Use.LABEL_FREE,
    # This counts the arcs to a higher label, less those to a lower.
    "rising_arcs": Use.LABEL_CONTRAST,
    # This sums how far the ends of arcs lie above the middle label.
    "high_labels": Use.LABEL_CONTRAST,
    # This counts the arcs between consecutive labels, less the same with labels 0 and 1, 2 and 3,
    # and so on, exchanged.
    "next_labels": Use.LABEL_CONTRAST,
    # Its heuristic breaks ties by label.
    "induced_width": Use.NONE,
}

RAW_STATISTICS = tuple(USES)
"""The backends measure these whole numbers, and return them in this order."""
LABEL_FREE = tuple(name for name in USES if USES[name] is Use.LABEL_FREE)
LABEL_CONTRASTS = tuple(name for name in USES if USES[name] is Use.LABEL_CONTRAST)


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
