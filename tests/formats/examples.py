"""One small network, typed out as each format's own programs write it, and random named ones."""

import numpy as np
from hypothesis import strategies as st

from gpubn.inputs.names import Names
from gpubn.model.user_networks import network_from
from tests.strategies import seeds

BIF = """network garden {
}
variable wet {
  type discrete [ 2 ] { no, yes };
}
variable rain {
  type discrete [ 2 ] { dry, pouring };
}
variable hose {
  type discrete [ 3 ] { off, low, high };
}
probability ( wet | hose, rain ) {
  (off, dry) 1, 0;
  (low, dry) 0.6, 0.4;
  (high, dry) 0.3, 0.7;
  (off, pouring) 0.2, 0.8;
  (low, pouring) 0.1, 0.9;
  (high, pouring) 1e-12, 1;
}
probability ( rain ) {
  table 0.75, 0.25;
}
probability ( hose ) {
  table 0.5, 0.3, 0.2;
}
"""

XMLBIF = """<?xml version="1.0"?>
<BIF VERSION="0.3">
<NETWORK><NAME>garden</NAME>
<VARIABLE TYPE="nature"><NAME>wet</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE><NAME>rain</NAME><OUTCOME>dry</OUTCOME><OUTCOME>pouring</OUTCOME></VARIABLE>
<VARIABLE><NAME>hose</NAME>
<OUTCOME>off</OUTCOME><OUTCOME>low</OUTCOME><OUTCOME>high</OUTCOME></VARIABLE>
<DEFINITION><FOR>wet</FOR><GIVEN>hose</GIVEN><GIVEN>rain</GIVEN>
<TABLE>1 0 0.2 0.8 0.6 0.4 0.1 0.9 0.3 0.7 1e-12 1</TABLE></DEFINITION>
<DEFINITION><FOR>rain</FOR><TABLE>0.75 0.25</TABLE></DEFINITION>
<DEFINITION><FOR>hose</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
</NETWORK>
</BIF>
"""

NET = """net { name = "garden"; }
node wet { states = ("no" "yes"); }
node rain { states = ("dry" "pouring"); }
node hose { states = ("off" "low" "high"); }
potential ( wet | hose rain ) {
  data = (((1 0) (0.2 0.8)) ((0.6 0.4) (0.1 0.9)) ((0.3 0.7) (1e-12 1)));
}
potential ( rain ) { data = (0.75 0.25); }
potential ( hose ) { data = (0.5 0.3 0.2); }
"""

XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="garden" numsamples="1000">
<nodes>
<cpt id="wet"><state id="no" /><state id="yes" /><parents>hose rain</parents>
<probabilities>1 0 0.2 0.8 0.6 0.4 0.1 0.9 0.3 0.7 1e-12 1</probabilities></cpt>
<cpt id="rain"><state id="dry" /><state id="pouring" />
<probabilities>0.75 0.25</probabilities></cpt>
<cpt id="hose"><state id="off" /><state id="low" /><state id="high" />
<probabilities>0.5 0.3 0.2</probabilities></cpt>
</nodes>
<extensions><genie version="1.0" app="GeNIe 2.0" name="garden">
<node id="hose"><name>The hose</name><state id="off" /></node>
</genie></extensions>
</smile>
"""

UAI = """BAYES
3
2 2 3
3
1 1
3 2 1 0
1 2
2 0.75 0.25
12 1 0 0.2 0.8 0.6 0.4 0.1 0.9 0.3 0.7 1e-12 1
3 0.5 0.3 0.2
"""

TEXTS = {"bif": BIF, "bifxml": XMLBIF, "net": NET, "xdsl": XDSL, "uai": UAI}
STATES = [["no", "yes"], ["dry", "pouring"], ["off", "low", "high"]]
WET = [[[1, 0], [0.6, 0.4], [0.3, 0.7]], [[0.2, 0.8], [0.1, 0.9], [1e-12, 1]]]


def garden(nodes=("wet", "rain", "hose"), states=STATES, title="garden"):
    tables = [np.array(table) for table in (WET, [0.75, 0.25], [0.5, 0.3, 0.2])]
    return network_from(Names.of(nodes, states, title), [2, 2, 3], [[1, 2], [], []], tables)


def edited(text, *changes):
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def assert_same(found, network, named=True):
    assert found.all_parents == network.all_parents
    assert found.states.tolist() == network.states.tolist()
    assert found.probabilities.tolist() == network.probabilities.tolist()
    if named:
        assert (found.names, found.state_names) == (network.names, network.state_names)


_AWKWARD = [
    *"ab1 _-./*%#,;:|=+@'\"\\<>&(){}[]\n\r\t\xa0é雨",
    "//",
    "/*",
    "table",
    "property",
    "node",
]
awkward_names = st.lists(st.sampled_from(_AWKWARD), min_size=1, max_size=3).map("".join)
plain_names = st.sampled_from(
    [
        *"abcdE_",
        "table",
        "default",
        "property",
        "variable",
        "network",
        "node",
        "net",
        "data",
        "type",
    ]
)


@st.composite
def networks(draw, node_names, state_names):
    """With nodes of one state, zeros, and probabilities of every magnitude."""
    nodes = draw(st.lists(node_names, min_size=1, max_size=5, unique=True))
    labels = [draw(st.lists(state_names, min_size=1, max_size=3, unique=True)) for _ in nodes]
    random, states = np.random.default_rng(draw(seeds)), list(map(len, labels))
    rank = random.permutation(len(nodes))
    parents = [np.flatnonzero((rank < own) & (random.random(len(nodes)) < 0.7)) for own in rank]
    tables = []
    for node, own in enumerate(parents):
        shape = [states[member] for member in (*own, node)]
        weights = random.random(shape) ** random.choice([1, 30]) * (random.random(shape) < 0.8)
        weights[..., 0] += weights.sum(-1) == 0
        tables.append(weights / weights.sum(-1, keepdims=True))
    names = Names.of(nodes, labels, draw(awkward_names))
    return network_from(names, states, [own.tolist() for own in parents], tables)
