"""Parsing XML, for XMLBIF and XDSL.

The parser is strict. Its mode of recovery is not used, because that reads the state `<5` as `5`,
closes a file that was cut short, and reports only the first hundred faults. The faults that real
programs commit, before the first element and in comments, are taken out beforehand.
"""

import re
from collections.abc import Sized
from typing import TYPE_CHECKING, TypeAlias

from gpubn.support.text import decode

if TYPE_CHECKING:
    from lxml.etree import XMLSyntaxError, _Element

Element: TypeAlias = "_Element"

MOST_DEPTH = 2048
"""This is libxml2's limit on nesting, in the mode that allows it long texts."""
MOST_MARKS = 2**23
"""The parser spends a few hundred bytes on each tag and attribute."""

_LONGEST_PROLOGUE = 2**20
_LEGACY_ENCODING = re.compile(
    rb"""\s*+<\?xml[^>]{0,99}?encoding\s*+=\s*+["'](?!utf|us-ascii)([\w.:-]++)""", re.IGNORECASE
)
_QUOTED = rb""" "[^"]*+" | '[^']*+' """
# Without its DOCTYPE, a file can neither grow by entities and defaults, nor pull in another file.
_PROLOGUE = re.compile(
    rb"""(?>(?: \s++ | <\?.*?\?> | <!--.*?-->
        | <!DOCTYPE (?>(?: [^"'\[>]++ | %b )*)
            (?: \[ (?>(?: [^"'\]<]++ | <!--.*?--> | %b | <(?!!--) )*) \] \s*+ )? >
    )*)"""
    % (_QUOTED, _QUOTED),
    re.VERBOSE | re.DOTALL,
)
_ELEMENT = re.compile(rb"<[^!?]")
_ENTITY = re.compile(rb"<!--.*?(?:-->|\Z)|<!ENTITY[\s%]*+([\w.:-]*+)", re.DOTALL)
# pyAgrum 2.1 and 2.2 wrote <!- one dash -> in each variable, and people rule off with ------.
_COMMENT_OR_CDATA = re.compile(
    rb"<!(?:-(?:-.*?(?:-->|\Z)|[^<>]*->)|(\[CDATA\[.*?(?:\]\]>|\Z)))", re.DOTALL
)
_MOST_LOOSE_COMMENTS = 2**16
"""The parser takes any further comments itself, if they are well-formed."""


def parse_xml(
    contents: bytes, format_name: str, root_tag: str, main_tag: str
) -> tuple[Element, Element]:
    """Return the outer element and its one main child, which must have these tags.

    Comments are gone, and so is the outer element's namespace.
    """
    from lxml import etree

    stated = _LEGACY_ENCODING.match(contents)
    encoding = stated[1].decode() if stated else "utf-8"
    if not stated and (b"\0" in contents or not contents.isascii()):  # ASCII is UTF-8 already
        contents = decode(contents).encode()
    contents = _COMMENT_OR_CDATA.sub(_blanked, _without_prologue(contents), _MOST_LOOSE_COMMENTS)
    if len(contents) > MOST_MARKS and contents.count(b"<") + contents.count(b"=") > MOST_MARKS:
        raise ValueError(f"it is past the limit of {MOST_MARKS:,} tags and attributes")
    try:
        parser = etree.XMLParser(
            encoding=encoding,
            # None can have been declared. With False, the use of one would pass in silence.
            resolve_entities="internal",
            remove_blank_text=True,
            collect_ids=False,
            remove_comments=True,
            remove_pis=True,
            huge_tree=True,  # or else no table could pass 10 MB
        )
        root = etree.fromstring(contents, parser)
    except LookupError:
        raise ValueError(f"line 1 states an unknown encoding: {encoding}") from None
    except etree.XMLSyntaxError as error:
        raise ValueError(_cause(error, contents, root_tag)) from None

    namespace, brace, tag = str(root.tag).rpartition("}")
    if tag != root_tag:
        raise ValueError(f"it is not {format_name}: its outer element is {tag!r}, not {root_tag!r}")
    if namespace:
        for element in root.iter(f"{namespace}}}*"):
            element.tag = str(element.tag).removeprefix(namespace + brace)
    mains = list(root.iterchildren(main_tag))
    if len(mains) != 1:
        raise needs_one(main_tag, mains, f"its {root_tag} element")
    return root, mains[0]


def needs_one(tag: str, found: Sized, owner: str) -> ValueError:
    return ValueError(f"{owner} has {len(found):,} {tag} elements, and needs one")


def _blanked(found: re.Match[bytes]) -> bytes:
    return found[0] if found[1] else b"\n" * found[0].count(b"\n")


def _without_prologue(contents: bytes) -> bytes:
    """Remove the prologue, but for its line breaks, so that errors give the right line."""
    found = _PROLOGUE.match(contents, 0, _LONGEST_PROLOGUE)
    prologue = found[0] if found else b""
    for entity in _ENTITY.finditer(prologue):
        if entity[1] is not None:
            line = prologue.count(b"\n", 0, entity.start()) + 1
            raise ValueError(
                f"line {line}: it declares the XML entity {entity[1].decode()!r}, "
                "and entities are not supported"
            )
    lines = prologue.count(b"\n")
    if not _ELEMENT.match(contents, len(prologue)):
        raise ValueError(f"line {lines + 1}: expected the first XML element")
    return b"\n" * lines + contents[len(prologue) :]


def _cause(error: "XMLSyntaxError", contents: bytes, root_tag: str) -> str:
    fault = " ".join(str(error.msg).rpartition(", line ")[0].split())
    if "depth" in fault:
        return f"line {error.lineno}: its elements are nested past the limit of {MOST_DEPTH:,} deep"
    if "encoding" in fault.lower():
        return "it is not in the encoding that its first line states: save it as UTF-8"
    if f"</{root_tag}>".encode() not in contents and f"<{root_tag}".encode() in contents:
        return f"line {error.lineno}: it is cut short, with no closing </{root_tag}> ({fault})"
    if "invalid element name" in fault or "EntityRef" in fault:
        return f"line {error.lineno}: in XML, a < in text must be written &lt;, and an & as &amp;"
    return f"line {error.lineno}: it is damaged XML ({fault})"
