import gzip
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.formats import bif, contents, hugin, number_runs, xml_trees
from gpubn.formats.registry import FORMATS
from tests.formats.examples import BIF, NET, TEXTS, UAI, XMLBIF, assert_same, edited, garden

READERS = {ending: FORMATS[ending.replace("bifxml", "xmlbif")].read for ending in TEXTS}


def bif_rows():
    return BIF[BIF.index("(off, dry)") : BIF.index("}\nprobability ( rain")]


@pytest.mark.parametrize("ending", TEXTS)
@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.{}", str.encode),
        ("a.{}", lambda text: text.encode("utf-8-sig")),
        ("a.{}", lambda text: text.replace("\n", "\r\n").encode()),
        ("a.{}", lambda text: text.replace("\n", "\r").encode()),
        ("a.{}", lambda text: text.replace("\n", " ").strip().encode()),
        ("a.{}", lambda text: text.encode("utf-16")),
        ("a.{}", lambda text: f"\ufeff{text}".encode("utf-16-be")),
        ("a.{}", lambda text: f"\n  {text}\n\n".encode()),
        ("a.b.{}.gz", lambda text: gzip.compress(text.encode())),
        ("a.{}", lambda text: gzip.compress(text.encode())),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, ending, name, saved):
    for spelled in (name.format(ending), name.format(ending).upper()):
        network = read(spelled, saved(TEXTS[ending]))
        assert_same(network, garden(), named=ending != "uai")
        assert network.name == ("network0" if ending == "uai" else "garden")


@pytest.mark.parametrize("ending", ["bif", "bifxml", "net", "xdsl"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_accents_survive_each_encoding(read, ending, encoding):
    text = TEXTS[ending].replace("dry", "sèche€").replace("ISO-8859-1", "UTF-8")
    assert read(f"a.{ending}", text.encode(encoding)).state_names[1][0] == "sèche€"


@pytest.mark.parametrize(("encoding", "state"), [("Shift_JIS", "雨"), ("ISO-8859-2", "żółć")])
def test_xml_is_read_in_the_encoding_that_it_states(read, encoding, state):
    text = " " + edited(XMLBIF, '"1.0"', f'"1.0" encoding="{encoding}"', "dry", state)
    assert read("a.xml", text.encode(encoding)).state_names[1][0] == state


def capitals(word):
    return word[0].upper()


WRAPPED_BIF = edited(BIF, "garden {\n}", "garden {\n property no end") + "}"
OLD_XMLBIF = edited(
    XMLBIF,
    *("xml version", "XML VERSION", ' VERSION="0.3"', "", "OUTCOME", "VALUE"),
    *("DEFINITION", "PROBABILITY", "hose</NAME>", "hose</NAME><TYPE>discrete</TYPE>"),
    *("1 0 0.2 0.8 0.6 0.4 0.1 0.9 0.3 0.7 1e-12 1", "1 .2 .6 .1 .3 1e-12 0 .8 .4 .9 .7 1"),
)
ONE_DASH_XMLBIF = edited(XMLBIF, "</NAME>", "</NAME>" + "<!- a note->" * 40)
DOCTYPE = """<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*>
<!ATTLIST VARIABLE TYPE (nature|decision|utility) "nature"> ]>"""

DIALECTS = [
    ("bif", edited(BIF, ",", " ", " | ", " ", " {", "{")),
    ("bif", re.sub(r"\b(wet|rain|hose|dry|off|garden)\b", r'"\1"', BIF)),
    ("bif", edited(BIF, bif_rows(), "table 1 .2 .6 .1 .3 1e-12  0 .8 .4 .9 .7 1;")),
    ("bif", edited(BIF, "(low, dry)", "default", "table", "default")),
    ("bif", edited(BIF, "0.4;", "/* ; }\n */ 0.4; // (off, dry)", "yes }", 'yes// "y"\n}')),
    ("bif", edited(BIF, "{\n", '{\n property a = "x;}" (1, 2);\n property no end\n')),
    ("bif", edited(BIF, ";\n}", ";\n property url = http://a.b;\n property two\n lines;\n}")),
    ("bif", "probability (wet) { default 0.5 0.5; }\n" + BIF),
    ("bif", BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")]),
    ("bifxml", edited(XMLBIF, "<BIF ", DOCTYPE + "<BIF ", "</NAME>", "</NAME><PROPERTY/>")),
    ("bifxml", edited(XMLBIF, "<BIF ", '<!DOCTYPE BIF SYSTEM "absent.dtd"><BIF xmlns="urn:a" ')),
    ("bifxml", edited(XMLBIF, ">wet<", ">\n wet\n<", "0.8 ", "0.8 <!-- next -->\n")),
    ("bif", WRAPPED_BIF),
    ("bif", re.sub(r"network|variable|type|discrete|probability|table", capitals, BIF)),
    ("bif", edited(BIF, "(low, dry)", "Property a; Default")),
    ("bif", edited(BIF, "1, 0;", "1, -1.2e-7;")),
    ("bifxml", XMLBIF.encode("utf-16")),
    ("bifxml", OLD_XMLBIF),
    ("bifxml", ONE_DASH_XMLBIF),
    ("bifxml", edited(XMLBIF, "0.8 ", "0.8<!-- ---- --> <!-- -->", ">dry<", "><![CDATA[dry]]><")),
    ("bifxml", edited(XMLBIF, "<BIF ", '<!DOCTYPE BIF [<!-- it\'s <!ENTITY a "]"> -->]><BIF ')),
    ("net", re.sub(r"net|node|states|potential|data", capitals, NET)),
    ("net", edited(NET, "(1 0)", "(1 -1.1920929E-7)")),
    ("net", edited(NET, "0.8))", '0.8)) % "wet" ; }\n', "{ states", '{ label = "5% ;}"; states')),
    ("net", edited(NET, "{ states", r'{ HR_Desc = "a \"b\"; c"; position = (1 2); states')),
    ("net", edited(NET, '"', "", "( rain )", "(rain |)", "node", "discrete node", ") (", " ")),
    ("net", edited(NET, 'net { name = "garden"; }', "class garden { inputs = ();") + "} % end"),
    ("net", edited(NET, "0.75 0.25", "30 10", "0.2); }", "0.2); model_data = (a == b); }")),
    ("uai", edited(UAI, "1 1\n", "1 1 # rain\n", "\n3\n", "\n\n\t3\n")),
]


@pytest.mark.parametrize(("ending", "text"), DIALECTS, ids=range(len(DIALECTS)))
def test_other_programs_dialects(read, ending, text):
    assert_same(read(f"a.{ending}", text), garden(), named=ending != "uai")


@pytest.mark.parametrize("state", ["<5", ">=7.5", "Asy/Patch", "0-3_days", "(0_1]", "a b", "é"])
def test_bare_states_are_kept_as_they_are(read, state):
    assert read("a.bif", BIF.replace("pouring", state)).state_names[1] == ["dry", state]


@pytest.mark.parametrize(
    ("values", "expected"),
    [("", ["state0", "state1"]), ("5 7", ["5", "7"]), ("0 1 inf", ["0 - 1", "1 - inf"])],
)
def test_hugins_unnamed_states_are_named_by_their_values(read, values, expected):
    text = edited(NET, '("no" "yes");', f'("" ""); state_values = ({values});')
    assert read("a.net", text).state_names[0] == expected


def test_a_net_files_names_may_hold_brackets(read):
    text = edited(NET, "wet", "wet(lawn,1)", "hose rain", "hose, rain", "hose", "hose(f(2))")
    assert_same(read("a.net", text), garden(["wet(lawn,1)", "rain", "hose(f(2))"]))


@pytest.mark.parametrize("counts", ["3 1", "1.5 0.5", "7.5 2.5"])
def test_only_a_net_files_counts_are_rescaled(read, counts):
    assert_same(read("a.net", edited(NET, "0.75 0.25", counts)), garden())
    with pytest.raises(ValueError, match="'rain' sums to"):
        read("a.bif", edited(BIF, "0.75, 0.25", counts))


def test_a_row_without_counts_is_uniform_with_a_warning(read):
    with pytest.warns(UserWarning, match="uniform, in nodes 'wet', 'hose'$"):
        network = read("a.net", edited(NET, "(0.6 0.4)", "(0 0)", "0.5 0.3 0.2", "0 0 0"))
    assert network.cpt("wet")[0, 1].tolist() == [0.5, 0.5]
    assert network.cpt("wet")[1].tolist() == garden().cpt("wet")[1].tolist()
    assert np.allclose(network.cpt("hose"), 1 / 3)


@pytest.mark.parametrize("ending", TEXTS)
def test_decimal_commas_are_named(read, ending):
    with pytest.raises(ValueError, match=r"decimal commas, as in '0,\d+'"):
        read(f"a.{ending}", re.sub(r"(?<!\")0\.", "0,", TEXTS[ending]))


FAULTS = [
    ("bif", ("(low, dry) 0.6, 0.4;", ""), "'wet', given 'hose=low, rain=dry', is missing"),
    ("bif", ("(low, dry)", "(low, dry) 1 0; (low, dry)"), "'wet', given 'hose=low.*repeated"),
    ("bif", ("(low, dry)", "(low, damp)"), "'wet' is given 'damp'.*'rain'"),
    ("bif", ("(low, dry)", "(low)"), "'wet' has the label"),
    ("bif", ("0.6, 0.4;", "0.6;", "0.3, 0.7;", "0.4, 0.3, 0.7;"), "'wet' has 1 prob"),
    ("bif", ("(low, dry)", "default 1 0; default"), "'wet' has more than one default"),
    ("bif", ("0.25;", "0.25; table 1 0;"), "'rain' is given whole, and then again"),
    ("bif", ("0.25", "0.25, 0"), "'rain' has 3 probabilities"),
    ("bif", ("0.25", "0.2x"), "'rain' holds '0.2x'"),
    ("bif", ("0.25", '"a b"'), "'rain' holds 'a'"),
    ("bif", ("0.25", "0.2_5"), "'rain' holds '0.2_5'"),
    ("bif", ("0.25", "nan"), "'rain' holds nan"),
    ("bif", ("0.25", "0.35"), "'rain' sums to 1.1"),
    ("bif", ("0.75, 0.25", "1.25, -0.25"), "'rain' holds -0.25"),
    ("bif", ("table 0.75", "tabel 0.75"), "'rain' holds 'tabel 0.75.*no table row"),
    ("bif", ("[ 3 ]", "[ 4 ]"), "'hose' declares 4 states"),
    ("bif", ("no, yes", "no, no"), "states of node 'wet' are named 'no'"),
    ("bif", ("variable rain", "variable wet"), "two nodes are named 'wet'"),
    ("bif", ("( hose )", "( rain )"), "'rain' has two tables"),
    ("bif", ("( hose )", "( sun )"), "table for 'sun'"),
    ("bif", ("( hose )", "( hose | sun )"), "'hose' has the parent 'sun'"),
    ("bif", ("( hose )", "( hose | wet )"), "cycle: '(wet|hose)' -> "),
    ("bif", ("discrete [ 3 ] { off, low, high }", "continuous"), "'hose' is a continuous node"),
    ("bif", ("variable rain", "} variable rain"), "line 6: expected a whole"),
    ("bif", ("garden {\n}", "garden {"), "the closing } of the network"),
    ("bif", ("variable rain", "/* variable rain"), "line 6: a comment never ends"),
    ("bif", ("variable rain", 'variabel "a b"'), "line 6: .*a b"),
    ("bifxml", ('"nature"', '"decision"'), "'wet' is a decision node"),
    ("bifxml", ("<FOR>rain</FOR>", "<FOR>rain</FRO>"), "line 10"),
    ("bifxml", ("<TABLE>0.75 0.25</TABLE>", ""), "'rain' has 0 TABLE"),
    ("bifxml", (" 1e-12 1", ""), "'wet' has 10 probabilities, and needs 12"),
    ("bifxml", ("<BIF ", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF '), "line 2: .*entity 'a'"),
    ("bifxml", ("<BIF ", '<!DOCTYPE BIF [<!ENTITY a SYSTEM "a.txt">]><BIF '), "entity 'a'"),
    ("bifxml", ("<BIF ", '<!DOCTYPE BIF SYSTEM "a.dtd"><BIF ', "dry", "dry&a;"), "line 5: .*'a'"),
    ("bifxml", (">dry", "><5"), "line 5: .*&lt;"),
    ("bifxml", ("dry", "dry & hot"), "line 5: .*&amp;"),
    ("bifxml", ("</BIF>", ""), "cut short"),
    ("bifxml", ("</BIF>", "</BIF><BIF/>"), "line 13: it is damaged XML"),
    ("bifxml", ("<NETWORK>", "<NETWORK>" + "<a>" * 3000), "nested past the limit of 2,048"),
    ("bifxml", ("<NAME>rain</NAME>", ""), "line 5: a VARIABLE has 0 NAME"),
    ("bifxml", ("rain</NAME>", "rain</NAME><TYPE>continuous</TYPE>"), "'rain' is a continuous"),
    ("bifxml", ("<FOR>rain</FOR>", "<FOR>rain</FOR><ENTRY/>"), "line 10: ENTRY"),
    ("bifxml", ('"1.0"', '"1.0" encoding="runes"'), "encoding: runes"),
    ("bifxml", ("BIF", "smile"), "not XMLBIF"),
    ("bifxml", ("DEFINITION", "PROBABILITY"), "XMLBIF 0.2"),
    ("net", ("node hose", "continuous node hose"), "'hose' is a continuous node"),
    ("net", ("node hose", "decision hose"), "'hose' is a decision node"),
    ("net", ("node hose", "utility hose"), "'hose' is a utility node"),
    ("net", ("(0.6 0.4) (0.1 0.9)", "(0.6) (0.4 0.1 0.9)"), "'wet' has . probabilities in a"),
    ("net", ("(0.6 0.4) ", ""), "'wet' has 10 probabilities"),
    ("net", ("(0.75 0.25)", "((0.75 0.25)"), "'rain' has brackets"),
    ("net", ("0.75 0.25", "0.075 0.25"), "'rain' sums to 0.325"),
    ("net", ("0.75 0.25", "1.0000001 0.25"), "'rain' sums to 1.25"),
    ("net", ("0.75 0.25", "1 -0.001"), "'rain' holds -0.001"),
    ("net", ("0.75 0.25", "-3 -1"), "'rain' holds -3"),
    ("net", ("data = (0.75 0.25);", ""), "'rain' has no table"),
    ("net", ("(0.75 0.25);", "(1 0); data = (0 1);"), "line 8: expected data only once"),
    ("net", ('"pouring");', '"pouring")'), "line 3"),
    ("uai", ("BAYES", "MARKOV", "0.75", "7.5"), "Markov network.*node 1 sums to 7.75"),
    ("uai", ("BAYES\n3", "BAYES\n99999999999"), "4,096 nodes"),
    ("uai", ("2 2 3", "2 2 3000000000"), "node 2 has 3,000,000,000 states"),
    ("uai", ("2 2 3\n3", "2 2 3\n4"), "4 tables"),
    ("uai", ("2 2 3", "2 2.5 3"), "line 3: .*2.5"),
    ("uai", ("1 2\n", "1 1\n"), "some node has no table"),
    ("uai", ("1 2\n", "1 3\n"), "line 7: a scope"),
    ("uai", ("0.75", "abc"), "line 8 holds 'abc'"),
    ("uai", ("0.75 0.25", "0 0"), "node 1 sums to 0"),
    ("uai", ("3 0.5", "3e15 0.5"), "line 10: the table of node 2 has 3,000,"),
    ("uai", ("0.3 0.2\n", "0.3 0.2\n1\n"), "line 11: numbers go on"),
]


@pytest.mark.parametrize(("ending", "changes", "message"), FAULTS, ids=[f[2] for f in FAULTS])
def test_a_fault_is_named_with_its_file_and_place(read, ending, changes, message):
    with pytest.raises(ValueError, match=rf"a\.{ending}: .*{message}"):
        read(f"a.{ending}", edited(TEXTS[ending], *changes))


ZIPPED = gzip.compress(BIF.encode())


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("a.bif", b"", "empty"),
        ("a.bif", b"\x81", "save it as UTF-8"),
        ("a.net", NET.encode("utf-16-le"), "byte-order mark: save it as UTF-8"),
        ("a.xml", XMLBIF.encode("utf-16-le"), "byte-order mark: save it as UTF-8"),
        ("a.bif.gz", ZIPPED[:-20], "gzip"),
        ("a.bif.gz", ZIPPED[:30] + bytes(20) + ZIPPED[50:], "gzip"),
        ("a.bif.gz", BIF, "gzip"),
        ("gpubn.json", "{}", r"not a gpubn store.*\.bifxml.*\.uai"),
        ("a.dot", "digraph {}", "not a gpubn store"),
    ],
    ids=range(9),
)
def test_what_is_no_network_file(read, name, saved, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(name, saved)


def test_format_decides_whatever_the_ending(read):
    assert_same(read("a.net", BIF, format="BIF"), garden())
    with pytest.raises(ValueError, match="`format` must be one of xmlbif, bif, net, xdsl, uai"):
        read("a.dot", BIF, format="dot")


def star_of_defaults(parents):
    names = [f"p{parent}" for parent in range(parents)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in [*names, "c"])
    text += "".join(f"probability ({name}) {{ table 1 0; }}" for name in names)
    return text + f"probability (c | {', '.join(names)}) {{ default 0.5 0.5; }}"


def test_sizes_past_the_limits_are_refused_before_any_allocation(read, monkeypatch):
    monkeypatch.setattr(contents, "MOST_UNZIPPED_BYTES", 2**23)
    bomb = gzip.compress(b" " * 2**20) * 100
    assert read("a.bif", star_of_defaults(10)).cpt("c").size == 2**11
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="node 'c' takes the network past the limit"):
            read("a.bif", star_of_defaults(30))
        with pytest.raises(ValueError, match="unzips to more than the limit"):
            read("a.bif.gz", bomb)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize("ending", TEXTS)
@pytest.mark.parametrize("stretch", [1, 7, 30, 9999])
def test_long_texts_are_read_in_bulk_with_the_same_results(read, ending, stretch, monkeypatch):
    monkeypatch.setattr(number_runs, "_LONG_TEXT", 0)
    monkeypatch.setattr(number_runs, "STRETCH", stretch)
    assert_same(read(f"a.{ending}", TEXTS[ending]), garden(), named=False)
    for wrong in ("0.2x", "0.2\u0100", "0.25 -"):
        with pytest.raises(ValueError, match="which is no number"):
            read(f"a.{ending}", edited(TEXTS[ending], "0.25", wrong))


SURPLUSES = [
    *((ending, "0.25", " 0", "goes on past its 2 ") for ending in ["bif", "bifxml", "net", "xdsl"]),
    ("uai", "0.3 0.2\n", "0 ", "line 11: numbers go on"),
    ("bif", "0.4;", "(a,b)0;", "'wet' goes on past its 12"),
    ("bif", "0.4;", "property a\n", "'wet' holds 'property a"),
    ("bif", "pouring", ",ab", "more than 255 states"),
    ("bif", "| hose", ",ab", "hundreds of parents"),
    ("bif", "}\n", "network{}", "more blocks"),
    ("bif", "0.25", "/**/0 ", "limit of 99 comments"),
    ("net", "0.25", "(0 0)", "'rain' goes on past its 2"),
    ("net", "| hose", " ab", "hundreds of parents"),
    ("net", '"dry"', ' "a"%\n', "limit of 99 strings"),
    ("net", "}\n", "net{}", "more blocks"),
    ("net", "net {", "a=1;", "attributes in a block"),
    ("bifxml", "<NETWORK>", "<a/>", "limit of 99 tags"),
    ("xdsl", "<parents>", " ab", "hundreds of parents"),
]


@pytest.mark.parametrize(("ending", "mark", "surplus", "message"), SURPLUSES)
def test_a_surplus_is_refused_in_little_memory(ending, mark, surplus, message, monkeypatch):
    monkeypatch.setattr(number_runs, "STRETCH", 2**12)
    monkeypatch.setattr(bif, "_MOST_COMMENTS", 99)
    monkeypatch.setattr(hugin, "_MOST_STRINGS", 99)
    monkeypatch.setattr(xml_trees, "MOST_MARKS", 99)
    READERS[ending](TEXTS[ending].encode())
    text = TEXTS[ending].replace(mark, mark + surplus * (2**21 // len(surplus)), 1).encode()
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            READERS[ending](text)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10 * len(text)


def test_surplus_rows_are_counted_whatever_their_quotes_hold():
    states = [f"a; (b) {{{state}}} //" for state in range(70)]
    net = gpubn.from_adjacency([[0, 1], [0, 0]], state_names=[states, ["x", "y"]], seed=1)[0]
    text = "".join(bif.to_bif(net))
    assert_same(bif.read_bif(text.encode()), net)
    with pytest.raises(ValueError, match="'node1' goes on past its 140"):
        bif.read_bif(text.replace("  (", '("x y") 0, 1;\n' * 999 + "(", 1).encode())


def test_a_lack_of_memory_is_a_refusal(tmp_path):
    (tmp_path / "a.bif").write_text(BIF)
    with pytest.raises(ValueError, match=r"a\.bif: there is not enough memory"):
        contents.parse_file(tmp_path / "a.bif", lambda _: bytearray(2**60))


def test_an_xml_table_may_be_longer_than_the_parsers_usual_limit(read):
    assert_same(read("a.xml", edited(XMLBIF, "0.75", "0.75" + " " * 11_000_000)), garden())


@pytest.mark.parametrize(
    ("ending", "text"),
    [*TEXTS.items(), ("bif", WRAPPED_BIF), ("bifxml", OLD_XMLBIF), ("bifxml", ONE_DASH_XMLBIF)],
    ids=range(8),
)
def test_a_file_cut_short_anywhere_is_refused(ending, text):
    whole = text.strip().encode()
    for length in range(len(whole)):
        with pytest.raises(ValueError, match=r"line \d|node"):
            READERS[ending](whole[:length])


SCRAPS = [
    *(letter.encode() for letter in '(){}[];,|"%#=\\<>&\n -09e.\0é\u2028'),
    *(b"/*", b"//", b"\xff", b"1e999", b"nan", b"9" * 30, b"default", b"table", b"property "),
    *(b"wet", b"class a {", b"node", b"<GIVEN>wet</GIVEN>", b"&#0;", b"<a>", b""),
]
damage = st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(SCRAPS))


@pytest.mark.filterwarnings("ignore:table rows that hold no counts")
@settings(max_examples=300)
@given(st.sampled_from(DIALECTS + list(TEXTS.items())), st.lists(damage, min_size=1, max_size=3))
def test_damage_gives_a_sound_network_or_one_line(example, damages):
    ending, text = example
    damaged = bytearray(text.encode() if isinstance(text, str) else text)
    for place, length, scrap in damages:
        at = int(place * len(damaged))
        damaged[at : at + length] = scrap
    try:
        network = READERS[ending](bytes(damaged))
    except ValueError as error:
        assert len(str(error).splitlines()) == 1
    else:
        for node in range(network.nodes):
            assert np.allclose(network.cpt(node).sum(-1), 1, atol=0.011)


@pytest.mark.parametrize(
    "scrap", ["(", ")", '"', "/* ", "\\", '\\"', " ", "\n", "<a>", "<!--", "<!- ", "property "]
)
def test_long_repetition_is_no_trap(scrap):
    """A parser that backtracked, or recursed, would hang or overflow here."""
    for ending, mark in [("bif", "0.25"), ("bif", "yes"), ("net", "0.25"), ("bifxml", "0.25")]:
        with pytest.raises(ValueError, match=r"line \d|node"):
            READERS[ending](edited(TEXTS[ending], mark, scrap * 50_000 + "?, ?%").encode())


def test_drawing_and_writing_need_none_of_the_readers_libraries(tmp_path):
    program = (
        "import sys; sys.modules.update(lxml=None, charset_normalizer=None); import gpubn; "
        "gpubn.sample(backend='numpy')[0].write(sys.argv[1])"
    )
    root = Path(gpubn.__file__).parents[1]
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.xdsl"], check=True, cwd=root)
    assert gpubn.read(tmp_path / "a.xdsl").nodes > 1


def test_the_commands_take_a_file(cli, tmp_path):
    (tmp_path / "a.bif.gz").write_bytes(ZIPPED)
    cli("export a.bif.gz -o b.net")
    assert_same(gpubn.read("b.net"), garden())
    (tmp_path / "c.bif").write_text(BIF[:100])
    assert len(cli("export c.bif -o c.net", code=2).stderr.splitlines()) == 1
