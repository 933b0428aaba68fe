from hypothesis import strategies as st

from gpubn.graphs.space import KINDS, Space


@st.composite
def space_options(draw, nodes):
    """Any options but `max_width`; the space may be empty."""
    size = draw(nodes)
    per_node = st.integers(0, min(size, 6)) | st.integers(0, size)
    arcs = st.integers(0, 2 * size) | st.integers(0, size * (size - 1) // 2 + 1)
    optional = dict.fromkeys(("max_degree", "max_parents", "max_children"), per_node)
    optional |= dict.fromkeys(("min_arcs", "max_arcs"), arcs)
    required = {"nodes": st.just(size), "kind": st.sampled_from(KINDS)}
    return draw(st.fixed_dictionaries(required, optional=optional))


def is_legal(options):
    try:
        Space.of(**options)
    except ValueError:
        return False
    return True


def legal_space_options(nodes):
    return space_options(nodes).filter(is_legal)


seeds = st.integers(0, 2**64 - 1)


@st.composite
def options_with_a_width(draw, nodes):
    """The space may be empty, but not for any other reason."""
    options = draw(legal_space_options(nodes))
    return options | {"max_width": draw(st.integers(2, 4) | st.integers(0, options["nodes"]))}
