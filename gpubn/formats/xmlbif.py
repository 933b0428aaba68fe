"""XMLBIF 0.3, the format of JavaBayes, Weka and the paper's BNGenerator.

    <BIF VERSION="0.3"><NETWORK><NAME>weather</NAME>
    <VARIABLE><NAME>rain</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
    <VARIABLE><NAME>wet</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
    <DEFINITION><FOR>rain</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
    <DEFINITION><FOR>wet</FOR><GIVEN>rain</GIVEN><TABLE>0.9 0.1 0.25 0.75</TABLE></DEFINITION>
    </NETWORK></BIF>

In a table the node's own state changes fastest, and the first GIVEN slowest.

Version 0.2, in which JavaBayes' own examples are written, has VALUE for OUTCOME and PROBABILITY
for DEFINITION. There the node's own state changes *slowest*.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap

from gpubn.formats.decimals import PrintedTables
from gpubn.formats.declarations import Declarations, Outline, not_a_chance_node
from gpubn.formats.written_names import NOT_IN_XML, XML_ESCAPES, spelled_states
from gpubn.formats.xml_trees import Element, needs_one, parse_xml
from gpubn.model.network import Network

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def to_xmlbif(network: Network) -> Iterator[str]:
    tables = PrintedTables(network, " ")
    variables, definitions, givens = _node_tags(network.batch.names.nodes)
    yield '<?xml version="1.0"?>\n<BIF VERSION="0.3">\n'
    yield f"<NETWORK>\n{_tagged('NAME', NOT_IN_XML.sub('_', network.name))}"
    declared = zip(variables, spelled_states(network, _outcomes), strict=True)
    yield "".join([f"{variable}{outcomes}</VARIABLE>\n" for variable, outcomes in declared])
    for node, parents in enumerate(network.all_parents):
        opening = definitions[node]
        for parent in parents:
            opening += givens[parent]
        yield opening + "<TABLE>"
        yield from tables.whole(node)
        yield "</TABLE>\n</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


@lru_cache(maxsize=1)
def _node_tags(names: tuple[str, ...]) -> tuple[list[str], list[str], list[str]]:
    """Return the tags that name each node, which are the same in every file of a run."""
    return (
        [f'<VARIABLE TYPE="nature">\n{_tagged("NAME", name)}' for name in names],
        [f"<DEFINITION>\n{_tagged('FOR', name)}" for name in names],
        [_tagged("GIVEN", name) for name in names],
    )


@lru_cache(maxsize=512)
def _outcomes(names: tuple[str, ...]) -> str:
    return "".join(_tagged("OUTCOME", name) for name in names)


def _tagged(tag: str, name: str) -> str:
    """Blanks around a name are taken for layout, unless the tag says otherwise."""
    attribute = "" if name == name.strip() else ' xml:space="preserve"'
    return f"<{tag}{attribute}>{name.translate(XML_ESCAPES)}</{tag}>\n"


def read_xmlbif(contents: bytes) -> Network:
    root, network = parse_xml(contents, "XMLBIF", "BIF", "NETWORK")
    is_old = next(network.iterchildren("PROBABILITY"), None) is not None
    if is_old and (root.get("VERSION", "0.2") >= "0.3" or network.find("DEFINITION") is not None):
        raise ValueError(
            "it mixes XMLBIF 0.3 with the PROBABILITY elements of XMLBIF 0.2, "
            "whose tables are in another order"
        )
    outline = _outline(network, "PROBABILITY" if is_old else "DEFINITION")
    del root, network  # the tree is as large as the file, and quickest to free while in the cache
    tables = (table for table, _ in outline.numbers())
    return outline.network(starmap(outline.transposed, enumerate(tables)) if is_old else tables)


def _outline(network: Element, table_tag: str) -> Outline:
    # Most of the time goes here, so the usual element costs no call of a function.
    declared = Declarations()
    for variable in network.iterchildren("VARIABLE"):
        names, states, kind = [], [], variable.get("TYPE", "nature")
        for child in variable[:]:
            tag, text = child.tag, child.text or ""
            if text != text.strip():
                text = _text(child)
            if tag == "OUTCOME" or tag == "VALUE":
                states.append(text)
            elif tag == "NAME":
                names.append(text)
            elif tag == "TYPE":
                kind = text
        if len(names) != 1:
            raise needs_one("NAME", names, f"line {variable.sourceline}: a VARIABLE")
        if kind != "nature" and kind.lower() not in ("nature", "chance", "discrete"):
            raise not_a_chance_node(names[0], kind if kind.isalpha() else repr(kind))
        declared.add_node(names[0], states)
    for definition in network.iterchildren(table_tag):
        names, parents, tables = [], [], []
        for child in definition[:]:
            tag, text = child.tag, child.text or ""
            if tag == "TABLE":
                tables.append(text)
            elif tag == "GIVEN":
                parents.append(text if text == text.strip() else _text(child))
            elif tag == "FOR":
                names.append(text if text == text.strip() else _text(child))
            elif tag in ("ENTRY", "DEFAULT"):
                raise ValueError(f"line {child.sourceline}: {tag!s} elements are not supported")
        if len(names) != 1:
            raise needs_one("FOR", names, f"line {definition.sourceline}: a {table_tag}")
        if len(tables) != 1:
            raise needs_one("TABLE", tables, f"node {names[0]!r}")
        declared.add_table(names[0], parents, tables[0])
    return declared.outline(next(map(_text, network.iterchildren("NAME")), None))


def _text(element: Element) -> str:
    text = element.text or ""
    return text if element.get(_XML_SPACE) == "preserve" else text.strip()
