import json
from pathlib import Path

import numpy as np
import pytest

import gpubn
from gpubn.api import problems
from tests.analysis.test_simulation import joint_law
from tests.helpers import contents, sprinkler
from tests.processes import assert_one_line

RUN = "sample --nodes 6 --states 2-3 --count 4 --first 7 --seed 1 -o run"


def test_infer_prints_names_and_the_probability_of_the_evidence(cli, backend):
    sprinkler().write("garden.bif")
    line = f"infer garden.bif --given wet=soaked --backend {backend}"
    facts, joint = json.loads(cli(f"{line} --json").stdout), joint_law(sprinkler()).reshape(3, 2, 2)
    assert facts["probability"] == pytest.approx(joint[2].sum())
    rain = joint[2, 0].sum() / joint[2].sum()
    assert facts["marginals"]["rain"] == pytest.approx({"TRUE": rain, "FALSE": 1 - rain})
    assert ["rain", "TRUE", f"{rain:.6f}"] in [
        text.split()[:3] for text in cli(line).stdout.splitlines()
    ]
    assert_one_line(
        cli("infer garden.bif --given wet=dry,rain=TRUE,sprinkler=on", code=2),
        "impossible in network 'garden'",
    )
    assert_one_line(cli("infer garden.bif --given wet=sodden", code=2), "--given", "'soaked'")


def numbers_in(path):
    *task, numbers = Path(path).read_text().splitlines()
    assert task == [Path(path).suffix[1:]] * (not path.endswith("evid"))
    return list(map(float, numbers.split()))


@pytest.mark.parametrize(("observed", "seen"), [(0, 0), (0.34, 2), (1, 6)])
def test_the_answers_are_those_of_the_files_beside_them(cli, backend, observed, seen):
    cli(RUN)
    cli(f"problems run --observed {observed} --seed 1 --backend {backend} -o bench")
    assert len(list(Path("bench").glob("[!.]*"))) == 20
    for model in map(str, Path("bench").glob("*.uai")):
        net = gpubn.read(model)
        count, *pairs = map(int, numbers_in(f"{model}.evid"))
        joint = joint_law(net).reshape(net.states)
        for node, state in zip(pairs[::2], pairs[1::2], strict=True):
            joint = joint * (np.indices(joint.shape)[node] == state)
        assert count == len(set(pairs[::2])) == seen
        assert numbers_in(f"{model}.PR") == pytest.approx([np.log10(joint.sum())], abs=1e-6)
        assert numbers_in(f"{model}.MPE") == [6, *np.unravel_index(joint.argmax(), joint.shape)]
        marginals = [np.einsum(joint, range(6), [node]) / joint.sum() for node in range(6)]
        expected = [6, *(number for each in marginals for number in (len(each), *each))]
        assert numbers_in(f"{model}.MAR") == pytest.approx(expected, abs=1e-6)


def test_toulbar2_finds_an_assignment_as_probable(cli):
    toulbar2 = pytest.importorskip("pytoulbar2")
    cli("sample --nodes 40 --max-parents 3 --max-arcs 55 --states 2-4 --count 3 --seed 1 -o run")
    cli("problems run --seed 1 -o bench")
    for model in map(str, Path("bench").glob("*.uai")):
        solver = toulbar2.CFN(resolution=7)
        solver.Read(model)
        _, *pairs = map(int, numbers_in(f"{model}.evid"))
        for node, state in zip(pairs[::2], pairs[1::2], strict=True):
            solver.Assign(node, state)
        theirs, ours = gpubn.read(model).log_prob(
            [solver.Solve()[0], numbers_in(f"{model}.MPE")[1:]]
        )
        assert ours == pytest.approx(theirs, abs=1e-5)


def test_a_problem_depends_on_its_network_and_the_seed_alone(cli):
    cli(RUN)
    for options in ("--seed 1 -o all", "--seed 1 --index 2 -o one", "--seed 2 -o other"):
        cli(f"problems run --observed 0.5 {options}")
    evidence = {
        folder: [path.read_text() for path in sorted(Path(folder).glob("*.evid"))]
        for folder in ("all", "one", "other")
    }
    assert evidence["one"] == evidence["all"][2:3]
    assert evidence["other"] != evidence["all"]


def test_earlier_problems_go_only_when_asked_and_then_all_of_them(cli):
    cli(RUN)
    cli("problems run -o bench")
    cli("sample --nodes 4 -o small")
    cli("sample --nodes 300 --max-parents 3 -o wide")
    assert_one_line(cli("problems small -o bench", code=2), "--overwrite")
    assert_one_line(cli("problems wide -o bench --overwrite", code=2), "--max-width")
    assert len(list(Path("bench").glob("[!.]*"))) == 20
    cli("problems small -o bench --overwrite")
    sprinkler().write("garden.bif")
    cli("problems garden.bif -o bench")
    assert_one_line(cli("problems garden.bif -o bench", code=2), "garden.uai already exists")
    stems = sorted(path.name.split(".")[0] for path in Path("bench").glob("[!.]*"))
    assert stems == ["garden"] * 5 + ["network000000"] * 5


def test_a_wide_network_late_in_a_store_leaves_earlier_problems_alone(cli, monkeypatch):
    cli(RUN)
    cli("problems run -o bench")
    before = contents("bench")
    wide = gpubn.sample(nodes=300, max_parents=3, seed=1).to_numpy().adjacency()[0]
    gpubn.from_adjacency([np.eye(300, k=1), wide], seed=1).save("mixed")
    monkeypatch.setattr(problems, "_NODES_AT_ONCE", 300)
    assert_one_line(cli("problems mixed -o bench --overwrite", code=2), "network 1 is too wide")
    assert contents("bench") == before


@pytest.mark.parametrize("flags", ["", "--overwrite"])
def test_a_problem_never_replaces_its_source(cli, flags):
    Path("own").mkdir()
    Path("own/coin.uai").write_text("BAYES 1 2 1 1 0 2 0.5 0.5 # a fair one")
    before = contents("own")
    assert_one_line(cli(f"problems own/coin.uai -o own/../own {flags}", code=2), "is the source")
    assert contents("own") == before


def test_answers_do_not_outlive_their_models(cli):
    cli(RUN)
    cli("problems run -o bench")
    cli(f"{RUN} --seed 2 --overwrite")
    cli("export run --format uai -o bench --overwrite")
    assert [path.suffix for path in Path("bench").glob("[!.]*")] == [".uai"] * 4


@pytest.mark.parametrize("layout", ["1 1 1", "1\n1 1 1\n"])
def test_evidence_in_a_uai_file_holds_positions(cli, layout):
    tables = [[0.8, 0.2], [[0.9, 0.1], [0.4, 0.6]]]
    numbered = {"tables": tables, "state_names": [["1", "2"], ["1", "2"]]}
    gpubn.from_adjacency([[0, 1], [0, 0]], **numbered)[0].write("net.bif")
    Path("net.evid").write_text(layout)
    printed = cli("infer net.bif --evidence net.evid").stdout
    assert "node1=2" in printed and "-0.69897" in printed and "0.600000" in printed
    assert "only one" in cli("infer net.bif --evidence net.evid --given node0=1", code=2).stderr
    for text, cause in (("1 2 0", "observes node 2"), ("1 1 2", "the state 2")):
        Path("net.evid").write_text(text)
        assert cause in cli("infer net.bif --evidence net.evid", code=2).stderr


def test_cases_get_their_marginals_where_only_log_prob_is_too_costly(cli):
    wide = gpubn.sample(nodes=200, max_parents=3, seed=1)[0]
    wide.save("wide")
    root, sinks = int(wide.topological_order()[0]), ~wide.adjacency().any(axis=1)
    whole = wide.simulate(2, seed=1)
    rows = np.where([sinks | wide.markov_blanket(root), np.ones(200, bool)], whole, gpubn.MISSING)
    report = gpubn.infer("wide", cases=rows, path="answers.csv", nodes=[root])
    assert (report["impossible"], report["without_log_prob"]) == (0, 1)
    answers = np.genfromtxt("answers.csv", delimiter=",", skip_header=1)
    assert np.allclose(answers[:, :2], wide.marginals(rows, nodes=[root])[:, 0])
    assert np.allclose(answers[:, 2], [np.nan, wide.log_prob(whole)[1]], equal_nan=True)


def test_nodes_may_be_repeated_as_given_may(cli):
    sprinkler().write("garden.bif")
    facts = json.loads(cli("infer garden.bif --nodes wet --nodes rain --json").stdout)
    assert list(facts["marginals"]) == ["wet", "rain"]
