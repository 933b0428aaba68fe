import inspect
import re
from pathlib import Path

import pytest

import gpubn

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


def public_names():
    for name in gpubn.__all__:
        yield name, getattr(gpubn, name)


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: gpubn\.(\w+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(gpubn.__all__)


def test_every_public_call_has_a_docstring_of_its_own_and_plain_types():
    faults = []
    for name, public in public_names():
        members = vars(public).items() if inspect.isclass(public) else ()
        calls = {f"{name}.{own}": each for own, each in members if not own.startswith("_")}
        for whole_name, each in (calls | {name: public}).items():
            call = getattr(each, "fget", getattr(each, "func", each))
            if inspect.isfunction(call) or inspect.isclass(call):
                doc = inspect.getdoc(getattr(public, whole_name.partition(".")[2], call))
                if not doc or re.match(r"(As|See) `Networks", doc):
                    faults.append(f"{whole_name} has no docstring")
                if inspect.isfunction(call) and "SupportsFloat" in str(inspect.signature(call)):
                    faults.append(f"{whole_name} has an obscure type")
    assert not faults
