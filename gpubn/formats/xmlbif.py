"""XMLBIF 0.3, the format of JavaBayes, Weka and the paper's BNGenerator.

    <BIF VERSION="0.3"><NETWORK><NAME>weather</NAME>
    <VARIABLE><NAME>rain</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
    <VARIABLE><NAME>wet</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
    <DEFINITION><FOR>rain</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
    <DEFINITION><FOR>wet</FOR><GIVEN>rain</GIVEN><TABLE>0.9 0.1 0.25 0.75</TABLE></DEFINITION>
    </NETWORK></BIF>

In a table the node's own state changes fastest, and the first GIVEN slowest.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.decimals import printed_tables
from gpubn.formats.declarations import Declarations, Outline, not_a_chance_node
from gpubn.formats.scanning import read_numbers
from gpubn.formats.spelling import NOT_IN_TEXT, spelled_states
from gpubn.model.network import Network

Item = TypeVar("Item")

NOT_IN_XML = re.compile(f"[{NOT_IN_TEXT}]")

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MOST_BYTES_BEFORE_ROOT = 2**20
_MOST_CHARACTERS_IN_ATTRIBUTE_LISTS = 256


def to_xmlbif(network: Network) -> Iterator[str]:
    tables = printed_tables(network, " ")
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
    """The same in every file of a run."""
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
    return f"<{tag}{attribute}>{name.translate(_ESCAPES)}</{tag}>\n"


def read_xmlbif(contents: bytes) -> Network:
    try:
        _check_doctype(contents)
        root = ElementTree.fromstring(contents)
    except (expat.ExpatError, ElementTree.ParseError) as error:
        raise ValueError(f"it is damaged XML, or not in the encoding it states: {error}") from None
    except LookupError as error:
        raise ValueError(f"line 1: {error}") from None
    outline = _outline(root)
    return outline.network(_tables(outline))


class _RootReached(Exception):  # noqa: N818
    pass


def _check_doctype(contents: bytes) -> None:
    """A DOCTYPE is fine, unless it can make a small file grow, or pull in another file."""
    parser, characters = expat.ParserCreate(), 0

    def entity(name: str, *_: object) -> None:
        raise ValueError(
            f"line {parser.CurrentLineNumber}: it declares the XML entity {name!r}, "
            "and entities are not supported"
        )

    def attribute(_element: str, name: str, _kind: str, default: str | None, _needed: int) -> None:
        nonlocal characters
        characters += len(name) + len(default or "")  # every such element gets a copy
        if characters > _MOST_CHARACTERS_IN_ATTRIBUTE_LISTS:
            raise ValueError(f"line {parser.CurrentLineNumber}: its ATTLISTs are too long")

    def root(*_: object) -> None:
        raise _RootReached

    parser.EntityDeclHandler, parser.AttlistDeclHandler = entity, attribute
    parser.StartElementHandler = root
    with suppress(_RootReached):
        parser.Parse(contents[:_MOST_BYTES_BEFORE_ROOT], True)


def _outline(root: Element) -> Outline[str]:
    namespace, brace, root_tag = root.tag.rpartition("}")
    if root_tag != "BIF":
        raise ValueError(f"it is not XMLBIF: its outer element is {root_tag!r}, not 'BIF'")
    if namespace:
        for element in root.iter():
            element.tag = element.tag.removeprefix(namespace + brace)
    network = _only(root.findall("NETWORK"), "NETWORK", "the element", root_tag)
    if network.find("PROBABILITY") is not None:
        raise ValueError("it has the PROBABILITY elements of XMLBIF 0.2, and gpubn reads 0.3")

    declared: Declarations[str] = Declarations()
    for number, variable in enumerate(network.findall("VARIABLE"), 1):
        name = _only(_texts(variable, "NAME"), "NAME", "VARIABLE number", number)
        kind = variable.get("TYPE", "nature")
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise not_a_chance_node(name, kind if kind.isalpha() else repr(kind))
        declared.add_node(name, _texts(variable, "OUTCOME"))
    for number, definition in enumerate(network.findall("DEFINITION"), 1):
        name = _only(_texts(definition, "FOR"), "FOR", "DEFINITION number", number)
        table = _only(definition.findall("TABLE"), "TABLE", "node", name)
        declared.add_table(name, _texts(definition, "GIVEN"), table.text or "")
    return declared.outline(next(iter(_texts(network, "NAME")), None))


def _only(found: list[Item], tag: str, noun: str, owner: str | int) -> Item:
    if len(found) != 1:
        raise ValueError(f"{noun} {owner!r} has {len(found)} {tag} elements, and needs one")
    return found[0]


def _texts(parent: Element, tag: str) -> list[str]:
    texts = []
    for element in parent.findall(tag):
        text = element.text or ""
        texts.append(text if element.get(_XML_SPACE) == "preserve" else text.strip())
    return texts


def _tables(outline: Outline[str]) -> Iterator[NDArray[np.float64]]:
    values, counts = read_numbers(outline.tables, lambda node, _: outline.table_name(node))
    for start, end in pairwise(accumulate(counts, initial=0)):
        yield values[start:end]
