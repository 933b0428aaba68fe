import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(
        rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert found
    return found


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/recipes.md"])
def test_the_python_runs(page, cli):
    for library in ("pandas", "pgmpy", "pyagrum"):
        pytest.importorskip(library)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", ["docs/python.md", "docs/studies.md"])
def test_the_commands_run(page, cli):
    pytest.importorskip("matplotlib")
    for line in "".join(blocks(page, "sh")).splitlines():
        command = line.partition("#")[0].removeprefix("gpubn ")
        assert cli(command + " --seed 1" * command.startswith("uniformity")).stdout


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([\w/.-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(
        r"^python3 .*pytest.*$", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci" / "run").read_text()
