"""What must hold for every generated input. The tests try a few seeds; `scripts/soak.py` tries many."""

import math
import multiprocessing
import random
import re
from fractions import Fraction

import mpmath
import sympy
from enumeration import Enumerated, same
from generators import (
    ASSUME,
    DECLARATIONS,
    mistyped,
    random_declared,
    random_expectation,
    random_formula,
    random_limit,
    random_model,
    random_switch,
)
from numerics import close, evaluate, expression, sample
from structured import structure_property as structure_property
from test_check import NOTATION

import dirderive as dd
from dirderive.files import built_in, built_ins


def agrees_with_enumeration(text, seed=0, states=2, typeset=False):
    reference, rng = Enumerated(text), random.Random(seed)
    worlds = [reference.sample(rng) for _ in range(states)]
    joint = dd.derive(text, of="joint")
    for state in worlds:
        assert same(joint.value(reference.data(state)), reference.joint(state)), text
    for target in reference.targets:
        derivation = dd.derive(text, target, of="conditional")
        assert derivation.verdict.status == "proved", (text, target, derivation.verdict)
        for state in worlds:
            for at, expected in reference.conditionals(state, target):
                assert same(derivation.probabilities(reference.data(state), at), expected), (text, target, at)
        if typeset:
            assert all(derivation.render(format, detail="full") for format in ("latex", "text", "json"))


def model_property(seed):
    agrees_with_enumeration(random_model(random.Random(seed)), seed, typeset=True)


def families_property(seed):
    rng = random.Random(seed)
    agrees_with_enumeration(random_model(rng, leaves=rng.choice([1, 1, 2])), seed, typeset=True)


def value_at(expr, point):
    """None where the formula is not a real number."""
    try:
        value = evaluate(expr, point)
    except (ZeroDivisionError, ValueError):
        return None
    return value if mpmath.isfinite(value) and not mpmath.im(value) else None


@mpmath.workdps(60)
def formula_property(seed):
    """simplify keeps the value; verify accepts that identity, and no copy that is changed in one place."""
    rng = random.Random(seed)
    text = random_formula(rng)
    derivation = dd.simplify(text, assume=ASSUME)
    points = [sample(rng) for _ in range(4)]
    values = [value_at(expression(text), point) for point in points]
    for point, before in zip(points, values, strict=True):
        # A constant factor with no value makes a product undefined, even an empty one.
        filled = value_at(expression(text), {**point, "K": max(point["K"], 2)})
        if before is not None and filled is not None and not derivation.assumed:
            after = value_at(derivation.result, point)
            assert after is not None and close(before, after), (text, derivation.result, point)
    assert derivation.verdict.status == "proved", (text, derivation.verdict)
    assert derivation.latex()
    assert dd.verify(text, derivation.result, assume=ASSUME).status in ("proved", "checked"), text
    place = rng.choice(list(re.finditer(r"\b[abnm]\b|x\[k\]", text)) or [re.match("", text)])
    changed = f"{text[: place.start()]}({place[0]} + 1){text[place.end() :]}" if place[0] else f"2*({text}) + 1"
    others = [value_at(expression(changed), point) for point in points]
    if any(None not in pair and not close(*pair) for pair in zip(values, others, strict=True)):
        assert dd.verify(changed, derivation.result, assume=ASSUME).status == "refuted", (changed, text)


@mpmath.workdps(320)
def limit_property(seed):
    rng = random.Random(seed)
    text, to = random_limit(rng)
    try:
        derivation = dd.limit(text, "c", to, assume=[*ASSUME, "c > 0"])
    except dd.Unsupported as error:
        # These names may leave open the sign of an infinity, or a great many cases.
        assert "depends on the sign" in str(error) or "too many cases" in str(error), text
        return
    assert derivation.verdict.status != "refuted", (text, derivation.verdict)
    assert derivation.latex()
    for point in (sample(rng) for _ in range(0 if derivation.assumed else 3)):
        claimed = evaluate(derivation.result, point)
        near, far = (
            evaluate(expression(text), {**point, "c": mpmath.mpf(10) ** (e if to == "oo" else -e)}) for e in (30, 60)
        )
        if mpmath.isinf(claimed):
            assert far * claimed > 0 and abs(far) > 1.2 * abs(near), (text, claimed, point)
        elif claimed == 0:
            assert abs(far) < 1e-40 or abs(far) < abs(near) / 1.2, (text, claimed, point)
        else:
            assert close(far, claimed, 20), (text, derivation.result, point)


def typo_property(seed):
    """Mistyped input gives an answer that passes its own check, or a message; never a traceback."""
    rng = random.Random(seed)
    formula, (limit, to) = random_formula(rng), random_limit(rng)
    model = built_in(rng.choice([*built_ins()])).read_text(encoding="utf-8")
    typed = rng.choice(
        [lambda: dd.simplify(formula, assume=ASSUME).latex(), lambda: f"$${rng.choice(NOTATION)[0]}$$"]
    )()
    calls = [
        (lambda text: dd.simplify(text, assume=ASSUME).latex(), formula),
        (lambda text: dd.simplify(formula, assume=[text]).latex(), rng.choice([*ASSUME, "n = Sum(y[k], (k, 1, K))"])),
        (lambda text: dd.limit(text, "c", to, assume=ASSUME).latex(), limit),
        (lambda text: str(dd.verify(text, formula)), formula),
        (lambda text: dd.Dirichlet("a[1..K]").expect(text).latex(), "Sum(pi[k]**2*log(pi[k]), (k, 1, K)) + 1/pi[i]"),
        (lambda text: dd.seating(text).latex(), "a**K*Product(gamma(n[j]), (j, 1, K))/rf(a, N)"),
        (lambda text: dd.derive(text + "\n").latex(), model),
        *[(lambda text: str(dd.check(text + "\n")), typed)] * 3,
    ]
    for call, text in calls:
        text = mistyped(rng, text)
        try:
            assert call(text)
        except Exception as error:
            error.add_note(repr(text))
            # A formula that is no partition probability is refuted, and rightly.
            if not isinstance(error, dd.Error) or (isinstance(error, dd.Refuted) and call is not calls[5][0]):
                raise


def switch_property(seed):
    """A formula that is not 0 at some point never passes for 0, and a counterexample is one."""
    text, point = random_switch(random.Random(seed))
    verdict = dd.verify(text, "0", assume=["n integer"])
    assert verdict.status in ("refuted", "unknown"), (text, point, verdict)
    assert dd.verify(f"{text}*(x + 1)", f"{text}*x + {text}", assume=["n integer"]).status != "refuted", text


def clash_property(seed):
    """The letter of a bound index makes no difference."""
    under, clashing, plain, weight, size = random_expectation(random.Random(seed))
    data = {size: 3, weight: [2, 1, Fraction(3, 2)] if ".." in under else Fraction(3, 2)}
    first, second = (dd.Dirichlet(under).expect(formula) for formula in (clashing, plain))
    assert first.verdict.status == second.verdict.status == "proved", (under, clashing, first.verdict)
    assert math.isclose(first.value(data), second.value(data)), (under, clashing)


def declared_property(seed):
    """A claim passes just if it holds at the values that its SymPy object allows."""
    x, values, left, right = random_declared(random.Random(seed))
    holds = all((left - right).xreplace({x: sympy.S(value)}).doit() == 0 for value in values)
    assert bool(dd.verify(left, right)) == holds, (sympy.srepr(x), left, right)


def order_property(seed):
    """Calls give the same in any order, on shared objects, as each gives alone in a fresh process."""
    rng, shared = random.Random(seed), {}
    calls = [(rng.choice(["formula", "limit", "declared", "expect", "expect"]), rng.randrange(10**6)) for _ in range(6)]
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        alone = dict(zip(calls, pool.starmap(answer_to, [(*call, {}) for call in calls], chunksize=1), strict=True))
    for call in rng.sample(calls * 2, 12):
        assert answer_to(*call, shared) == alone[call], call


def answer_to(kind, seed, distributions):
    rng = random.Random(seed)
    try:
        if kind == "formula":
            return str(dd.simplify(random_formula(rng), assume=ASSUME))
        if kind == "limit":
            text, to = random_limit(rng)
            return str(dd.limit(text, "c", to, assume=ASSUME))
        if kind == "declared":
            return dd.verify(*random_declared(rng)[2:]).status
        under, formula, *_ = random_expectation(rng)
        p = distributions.setdefault(under, dd.Dirichlet(under))
        x = sympy.Symbol("x", **{rng.choice(sorted(DECLARATIONS)): True})
        return [str(p.expect(f)) for f in ("Abs(x)*pi[1]", x * sympy.IndexedBase("pi")[1], formula)]
    except dd.Error as error:
        return str(error)


def ascent_property(seed):
    import ascents

    return ascents.ascent_property(seed)


def sampler_property(seed):
    """The first seeds are the built-ins, with each kernel in turn. The others are random models."""
    import frequencies

    from dirderive.files import built_ins
    from dirderive.sampling.request import KERNELS

    cases = [(name, kernel) for name in built_ins() for kernel in KERNELS]
    return frequencies.built_in_property(*cases[seed]) if seed < len(cases) else frequencies.sampler_property(seed)
