import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RUNNABLE = [
    "README.md",
    *(
        f"docs/{page}.md"
        for page in (
            "formats",
            "inference",
            "learning",
            "python",
            "recipes",
            "store",
            "studies",
            "tour",
            "your-networks",
        )
    ),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", RUNNABLE)
def test_the_code_runs_in_the_order_of_the_page(page, cli):
    for library in ("gadjid", "matplotlib", "pandas", "pgmpy", "pyagrum"):
        pytest.importorskip(library)
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    blocks = re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for command in re.findall(r"^gpubn (.*)", code, re.MULTILINE):
            command, _, remark = command.partition("#")
            seed = " --seed 1" * command.startswith("uniformity")
            assert cli(command + seed, code=int("not uniform" in remark)).stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        links = re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8"))
        for name, anchor in links:
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(
        r"^python3 .*pytest.*$", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci" / "run").read_text()


def test_the_files_that_are_cited_exist():
    texts = [*ROOT.glob("docs/*.md"), *ROOT.glob("gpubn/**/*.py"), *ROOT.glob("kernels/*/*")]
    for text in texts:
        pattern = r"\b(?:gpubn|kernels|docs|tests|scripts)/[\w/]+\.\w+"
        for cited in re.findall(pattern, text.read_text(encoding="utf-8")):
            assert (ROOT / cited).exists(), f"{text.name}: {cited}"
