"""Excuses for notation that has another reading."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from dirderive.kernel.chain import EQUAL
from dirderive.proofreading.changes import with_node
from dirderive.proofreading.conventions import dots_as_averages
from dirderive.proofreading.domain import open_sizes
from dirderive.proofreading.excuses.failure import SUBSTANTIAL, Failure
from dirderive.proofreading.givens import Given
from dirderive.proofreading.spelling import typed
from dirderive.proofreading.steps import TypedStep, holds
from dirderive.proofreading.trying import saves, try_step
from dirderive.reading.latex.names import may_be_matrix, plain
from dirderive.terms.build import le, subterms, variables
from dirderive.terms.nodes import ONE, PI, ZERO, Big, E, Loop, Num, Term, Var, powers

_UNITS: tuple[Fraction | int, ...] = (
    Fraction(1, 1000),
    Fraction(1, 100),
    60,
    10**3,
    3600,
    10**4,
    10**6,
    10**8,
    10**9,
    10**12,
)


def eulers_formula(failure: Failure) -> str:
    """An e^(iπ) is −1, and that may look like a slip of a sign."""
    sides = failure.step.sides
    exponents = [powers(node)[1].get(E, ONE) for side in sides for node in subterms(side)]
    has_a_sine = any(side.heads & {"sin", "cos"} for side in sides)
    has_pi_in_an_exponent = any(PI in subterms(exponent) for exponent in exponents)
    return imaginary_unit(failure) if has_a_sine or has_pi_in_an_exponent else ""


def complex_modulus(failure: Failure) -> str:
    return imaginary_unit(failure) if has_a_modulus(failure.step) else ""


def has_a_modulus(step: TypedStep) -> bool:
    """Whether an i or a j between bars may be the imaginary unit."""
    between_bars = [node for side in step.sides for node in subterms(side) if node.head == "abs"]
    units = [Var(letter) for letter in ("i", "j") if any(letter in node.free for node in between_bars)]
    return any(_may_be_imaginary(unit, step.sides) for unit in units)


def imaginary_unit(failure: Failure) -> str:
    for letter in ("i", "j"):
        if _may_be_imaginary(Var(letter), failure.step.sides):
            return f"it fails as it was read, but {letter} may be the imaginary unit"
    return ""


def _is_subscript_or_bound(name: Var, nodes: list[Term]) -> bool:
    places = [place for node in nodes if isinstance(node, Var) for place in node.index]
    places += [end for node in nodes if isinstance(node, Big) for end in node.loop]
    return any(name.name in place.free for place in places)


def _may_be_imaginary(unit: Var, sides: Sequence[Term]) -> bool:
    """It is never a subscript or a bound. It stands in an exponent of e, or as a factor in plain algebra."""
    nodes = [node for side in sides for node in subterms(side)]
    if _is_subscript_or_bound(unit, nodes):
        return False
    factors = [powers(node)[1] for node in nodes]
    is_in_an_exponent = any(unit.name in found.get(E, ONE).free for found in factors)
    is_a_factor = any(unit in found for found in factors if len(found) > 1 or found.get(unit) == Num(2))
    return is_in_an_exponent or (is_a_factor and not any(side.heads & SUBSTANTIAL for side in sides))


def average(failure: Failure) -> str:
    names = [name for side in failure.sides for name in variables(side)]
    for name in names:
        if name.name.startswith("bar ") and any(other.key == name.name[4:] + "[]" for other in names):
            return f"it fails as it was read, but {typed(name)} may be an average"
    return ""


def dot_as_an_average(failure: Failure) -> str:
    averages = dots_as_averages(failure.step.sides)
    if averages and saves(failure.step, averages):
        return "it holds if a dot in a subscript stands for an average, and not for a sum"
    return ""


def counted_from_zero(failure: Failure) -> str:
    """Beside α₀, a sum over α that states no bounds may start from 0."""
    zeroth = {name.key for side in failure.step.sides for name in variables(side) if ZERO in name.index}
    for node in (node for side in failure.step.sides for node in subterms(side)):
        if isinstance(node, Big) and open_sizes([node.loop.high]) and node.free & zeroth:
            from_zero = node.rebuilt([ZERO, *node.parts[1:]])
            left, right = (with_node(side, node, from_zero) for side in failure.step.sides)
            if failure.holds(replace(failure.step, left=left, right=right)):
                return "it holds if its sum without bounds starts from 0"
    return ""


def superscript_as_index(failure: Failure) -> str:
    """As powers, xᵗ = xᵗ⁻¹ would be absurd. It says that x is the same at two times."""
    left, right = map(_as_power_of_a_name, failure.step.sides)
    if failure.step.relation != EQUAL or left is None or right is None:
        return ""
    (left_name, left_exponent), (right_name, right_exponent) = left, right
    has_plain_index = isinstance(left_exponent, Var) or isinstance(right_exponent, Var)
    if left_name == right_name and has_plain_index and not (left_exponent - right_exponent).free:
        return "it fails as it was read, but a superscript may be an index"
    return ""


def _as_power_of_a_name(term: Term) -> tuple[Var, Term] | None:
    scale, factors = powers(term)
    if scale != 1 or len(factors) != 1:
        return None
    [(base, exponent)] = factors.items()
    return (base, exponent) if isinstance(base, Var) else None


def _loops(failure: Failure) -> list[Loop]:
    """Those whose ends are no indices of other loops."""
    found = ((node.loop, side) for side in failure.sides for node in subterms(side) if isinstance(node, Big))
    return [loop for loop, side in found if loop.low.free | loop.high.free <= side.free]


def runs_downwards(failure: Failure) -> str:
    for loop in _loops(failure):
        if isinstance(loop.low, Var) and loop.high in (ZERO, ONE):
            return f"it fails as it was read, but {typed(loop.index)} may count down from {typed(loop.low)}"
    return ""


def empty_range(failure: Failure) -> str:
    """An author who sums from t to n takes it for granted that t ≤ n."""
    loops = [loop for loop in _loops(failure) if loop.low.free and loop.high.free and not open_sizes([loop.high])]
    ordered = (Given(None, le(low, high), rf"{typed(low)} \le {typed(high)}") for _, low, high in loops)
    return failure.unstated(given for given in ordered if given.body.free)


def doubtful_notation(failure: Failure) -> str:
    return failure.step.misgiving and f"it fails as it was read, but {failure.step.misgiving}"


def identity_matrix(failure: Failure) -> str:
    """An I that stands on one side alone is as likely to be a number, unless a definition brought it in."""
    left, right = (set(variables(side)) for side in failure.step.sides)
    spelled_out = (name for side in failure.sides for name in variables(side))
    names = list(dict.fromkeys(name for name in spelled_out if plain(name).name == "I"))
    is_alone_on_one_side = len(names) == 1 and names[0] in left ^ right
    if names and not is_alone_on_one_side and failure.holds(None, *(Given(name, ONE, "") for name in names)):
        return f"it holds if {typed(names[0])} is an identity matrix"
    return ""


def change_of_unit(failure: Failure) -> str:
    """The words after the formula may say that its last number is in per cent or in millions."""
    left, right = failure.step.sides
    if failure.step.closing and isinstance(left, Num) and isinstance(right, Num):
        whole, part = Fraction(left.value), Fraction(right.value)
        if any(abs(whole - part * unit) < abs(whole) / 10 for unit in _UNITS):
            return "it fails as it stands, but its last number may be in another unit"
    return ""


def square_of_a_matrix(failure: Failure) -> str:
    """In I − 2H + H² = I − H, the square goes by a fact about H, as it does for a Z that is 0 or 1."""
    left, right = map(_squared_capitals, failure.step.sides)
    has_an_identity = any(plain(name).name == "I" for name in variables(failure.step.left))
    for name in left - right:
        trials = (try_step(failure.step, [Given(name, value, "")]) for value in (ZERO, ONE))
        if has_an_identity or all(map(holds, trials)):
            return f"it fails as it stands, but {typed(name)} may be a projection or an indicator"
    return ""


def _squared_capitals(term: Term) -> set[Var]:
    factors = (pair for node in subterms(term) for pair in powers(node)[1].items())
    return {base for base, n in factors if isinstance(base, Var) and n == Num(2) and may_be_matrix(base.name)}
