"""Every example in the docs runs, and so does every notebook."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import dirderive as dd

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, request):
    if page.stem == "variational":  # test_ascent.py compiles a fit
        request.getfixturevalue("interpreted")
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    assert not doctest.DocTestRunner().run(examples).failed
    for model in blocks(page, "model"):
        assert dd.derive(model).verdict
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command, expected in re.findall(
        r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE
    ):
        run = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert not run.stderr and doctest.OutputChecker().check_output(expected, run.stdout, doctest.ELLIPSIS), (
            run.stdout
        )
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()


def test_the_family_in_the_architecture_page_is_the_real_one():
    declaration, _ = blocks(ROOT / "docs/architecture.md", "python")
    assert declaration.strip() in (ROOT / "dirderive/families/pareto.py").read_text(encoding="utf-8")


def test_the_rule_in_the_architecture_page_is_all_that_simplify_needs():
    _, declaration = blocks(ROOT / "docs/architecture.md", "python")
    script = f"""
import textwrap
from dirderive.kernel.rule import Context, rule
from dirderive.terms.nodes import Call, Term, powers
exec(textwrap.dedent({declaration!r}))
import dirderive as dd
derivation = dd.simplify("a*sin(x)*cos(x)")
print(derivation.result, derivation.verdict.status)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "a*sin(2*x)/2 proved\n"


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    stored = [[output.output_type for output in cell.get("outputs", ())] for cell in notebook.cells]
    NotebookClient(notebook).execute()
    fresh = [[o.output_type for o in cell.get("outputs", ()) if o.get("name") != "stderr"] for cell in notebook.cells]
    assert any(stored) and list(map(set, fresh)) == list(map(set, stored))
