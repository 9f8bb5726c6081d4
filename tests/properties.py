"""What must hold for every generated input. The tests try a few seeds; `scripts/soak.py` tries many."""

import random
import re

import mpmath
from enumeration import Enumerated, same
from generators import ASSUME, mistyped, random_formula, random_limit, random_model
from numerics import close, evaluate, expression, sample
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
