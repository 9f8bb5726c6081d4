"""What leaves a derivation: to a notebook, to another process, and not at all if it is refuted."""

import copy
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import pytest
import sympy
from IPython.core.interactiveshell import InteractiveShell
from planting import planted

import dirderive as dd
from dirderive.derivation import Derivation
from dirderive.files import built_in
from dirderive.kernel.anchoring import Unanchored
from dirderive.kernel.prose import Identity, Law, Quantity, say
from dirderive.kernel.script import Definition, Remark
from dirderive.reading.formula import parse_formula as term
from dirderive.rendering.prose import catalogue
from dirderive.terms.nodes import Call, Var

CRP = dd.derive("crp")
DATA = {"alpha": 2, "n": 3, "s": [1, 1, 2], "c": 3, "i": 1}
WAYS_OUT = {
    "result": lambda d: d.result,
    "value": lambda d: d.value(DATA),
    "probabilities": lambda d: d.probabilities(DATA, (3,)),
    "plot": lambda d: d.plot(DATA),
    "definitions": lambda d: d.definitions,
    "a case": lambda d: d.cases["new"].result,
    "a step": lambda d: d.steps[0].expr,
    "its left side": lambda d: d.steps[0].left,
    "its reason": lambda d: d.steps[0].reason,
    "a slice": lambda d: str(d.steps[:2]),
    "verify": lambda d: dd.verify(d, "1"),
    "a notebook": lambda d: d._repr_latex_(),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_nothing_leaves_a_refuted_derivation(way):
    wrong = planted(CRP, 5, lambda line: 2 * line)
    with pytest.raises(dd.Refuted):
        WAYS_OUT[way](wrong)
    assert "refuted" in repr(wrong) and "refuted" in repr(wrong.steps[0])


def with_blocks(derivation, *blocks):
    script = derivation._script
    return Derivation(replace(script, blocks=(*script.blocks, *blocks)))


@pytest.mark.parametrize(
    "block",
    [
        replace(CRP._script.main, head=term("2*alpha"), steps=()),
        replace(CRP._script.main, head=2 * CRP._script.main.head),
        replace(CRP._script.main, varying=None).then(say("recall"), term("alpha"), "∝"),
        say("poisson", rate=term("2*alpha")),
        Remark(CRP._script.main, say("new-intro", number=Quantity(term("c - K"), term("c - K")))),
        Definition(Var("q"), term("n + 1")),
    ],
)
def test_the_kernel_builds_nothing_that_is_not_anchored(block):
    with pytest.raises(Unanchored):
        with_blocks(CRP, block)


@pytest.mark.parametrize(("law", "status"), [("m + a, N - m + b", "proved"), ("N - m + b, m + a", "refuted")])
def test_a_formula_in_prose_is_checked(law, status):
    coin = dd.derive("beta-binomial")
    named = Law(Call("Beta", *map(term, law.split(","))), Var("theta"))
    assert (
        with_blocks(coin, Remark(coin._script.main, say("posterior-is", distribution=named))).verdict.status == status
    )


def test_a_cited_identity_is_checked():
    script = dd.simplify("gamma(a + 1)/gamma(a)")._script
    (step,) = script.main.steps
    chain = replace(script.main, steps=(replace(step, cites=(Identity("gamma(x + 1) = gamma(x)"),)),))
    assert "cited identity" in Derivation(replace(script, blocks=(chain,), main=chain)).verdict.reason


def test_the_catalogue_states_no_formula_of_its_own():
    texts = [text for key, entry in catalogue().items() if key != "titles" for text in entry.values()]
    formulas = [term(part) for text in texts for part in text.split("$")[1::2]]
    assert formulas and all(formula.heads.isdisjoint(("add", "mul", "sum", "prod")) for formula in formulas)


OBJECTS = [
    "dd.derive('crp')",
    "dd.derive('lda').steps[3]",
    "dd.derive('pi ~ Dirichlet(a, 1000)\\nz[i] ~ Categorical(pi) for i in 1..N')",
    "dd.derive('ibp').cases['new']",
    "dd.limit('(1 + a/c)**c', 'c')",
    "dd.Dirichlet([2, 3]).expect(sympy.log(sympy.IndexedBase('pi')[1]))",
    "dd.verify('gamma(x + 1)', 'gamma(x)')",
    "dd.simplify('x*gamma(x)').verdict",
    "dd.derive('lda').result",
]


def test_objects_are_the_same_after_copying_and_in_another_process(tmp_path):
    made = [eval(source, {"dd": dd, "sympy": sympy}) for source in OBJECTS]  # the test's own text
    shown = [(str(one), one._repr_latex_()) for one in made]
    assert [(str(one), one._repr_latex_()) for one in copy.deepcopy(made)] == shown
    (tmp_path / "objects").write_bytes(pickle.dumps((made, shown)))
    script = (
        "import pickle; made, shown = pickle.load(open('objects', 'rb'));"
        "assert [(str(one), one._repr_latex_()) for one in made] == shown"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": "7"}, check=True)


@pytest.mark.parametrize(
    ("derivation", "stated"),
    [
        (lambda: dd.simplify("binomial(n + 1, k + 1)/binomial(n, k)"), "assumes"),
        (lambda: dd.simplify("Abs(a)", assume=["a > 0"]), r"a \gt 0"),
        (lambda: dd.Dirichlet("a[1..K]").expect("1/pi[1]").steps[:2], r"a_{1} \gt 1"),
    ],
)
def test_the_latex_for_a_notebooks_export_has_the_conditions_and_the_verdict(derivation, stated):
    assert stated in derivation()._repr_latex_() and "Verdict: proved" in derivation()._repr_latex_()


@pytest.mark.parametrize(
    ("old", "new", "options"), [("Dirichlet", "Dirichet", ""), ("of s", "of t", ""), ("", "", "--of jont")]
)
def test_a_cell_with_a_typo_fails(old, new, options):
    shell, model = InteractiveShell.instance(), built_in("crp").read_text(encoding="utf-8")
    shell.run_cell("%load_ext dirderive")
    assert shell.run_cell(f"%%dirderive m\n{model}").success and "m" in shell.user_ns
    assert not shell.run_cell(f"%%dirderive m {options}\n{model.replace(old, new)}").success
    assert "m" not in shell.user_ns
