"""Polynomial algebra over terms. Whatever is not a sum, product or integer power is an unknown."""

from fractions import Fraction
from math import gcd, lcm

from dirderive.errors import Unsupported
from dirderive.terms.build import addends, integer, variables
from dirderive.terms.nodes import (
    ONE,
    ZERO,
    Add,
    Mul,
    Num,
    Rational,
    Term,
    Var,
    add,
    combine,
    from_powers,
    mul,
    powers,
    summands,
)

_MOST_TERMS = 3000
_MOST_FACTORED = (120, 12, 8)  # terms, degree and unknowns up to which factoring is quick


class TooLarge(Unsupported):
    def __init__(self, message: str = f"multiplying out would give more than {_MOST_TERMS} terms") -> None:
        super().__init__(message)


def expand(term: Term) -> Term:
    """Multiply out sums raised to positive integer powers."""
    if isinstance(term, Add):
        return combine((expand(part), scale) for part, scale in term.terms.items())
    if not isinstance(term, Mul) or "add" not in term.heads:
        return term
    sums = {b: n for b, e in term.factors.items() if isinstance(b, Add) and (n := integer(e) or 0) > 0}
    if sum(sums.values()) > 200:
        raise TooLarge
    result = from_powers(((b, e) for b, e in term.factors.items() if b not in sums), term.coefficient)
    for base, count in sums.items():
        right = summands(expand(base))
        for _ in range(count):
            left = summands(result)
            if len(left) * len(right) > _MOST_TERMS:
                raise TooLarge
            result = combine((mul(a, b), x * y) for a, x in left.items() for b, y in right.items())
    return result


def factor_content(term: Term) -> Term:
    """Bring sums over a common denominator, and pull out what their summands share."""
    if isinstance(term, Mul):
        pairs = ((b if integer(e) is None else factor_content(b), e) for b, e in term.factors.items())
        return from_powers(pairs, term.coefficient)
    if not isinstance(term, Add) or "mul" not in term.heads:
        return term
    parts = [primitive_powers(part) for part in addends(term)]
    shared: dict[Term, Term] = {}
    for base in dict.fromkeys(base for _, factors in parts for base in factors):
        exponents = [factors.get(base, ZERO) for _, factors in parts]
        gaps = [integer(e - exponents[0]) for e in exponents]
        if None not in gaps:
            shared[base] = exponents[0] + min(gap or 0 for gap in gaps)
        elif (lowest := min(integer(e) or 0 for e in exponents)) < 0:
            shared[base] = Num(lowest)
    inverse = [(base, -e) for base, e in shared.items()]
    rest = expand(add(*(from_powers([*factors.items(), *inverse], scale) for scale, factors in parts)))
    if rest != term and isinstance(rest, Add) and len(rest.terms) < len(term.terms):
        rest = factor_content(rest)
    scale, factors = primitive_powers(rest, deep=False)
    return from_powers([*shared.items(), *factors.items()], scale)


def primitive(term: Term) -> tuple[Rational, Term]:
    """A sum as a number times a sum with coprime integer coefficients, the same for ±term."""
    if not isinstance(term, Add):
        return 1, term
    scales = term.terms.values()
    if 1 in scales and all(type(scale) is int and scale > 0 for scale in scales):
        return 1, term
    over, under = gcd(*(c.numerator for c in scales)), lcm(*(c.denominator for c in scales))
    content = over if under == 1 else Fraction(over, under)
    if len({c > 0 for c in scales}) > 1:
        leading = min((part for part in term.terms if part != ONE), key=repr)
    else:
        leading = next(iter(term.terms))
    content *= 1 if term.terms[leading] > 0 else -1
    return (1, term) if content == 1 else (content, term / content)


def primitive_powers(term: Term, deep: bool = True) -> tuple[Rational, dict[Term, Term]]:
    """The term as a number times powers in which every sum is primitive."""
    scale, factors = powers(factor_content(term) if deep else term)
    result: dict[Term, Term] = {}
    for base, exponent in factors.items():
        if (count := integer(exponent)) is not None and abs(count) < 200:
            content, base = primitive(base)
            scale *= Fraction(content) ** count if content != 1 else 1
        result[base] = result[base] + exponent if base in result else exponent
    return scale, result


def is_zero(term: Term) -> bool:
    """Whether the term is 0 as a rational function of its unknowns."""
    return term == ZERO or ("add" in term.heads and factor_content(term) == ZERO)


def constant_gap(a: Term, b: Term) -> Rational | None:
    """a − b, if that is a number."""
    gap = a - b
    if not isinstance(gap, Num) and any("add" in part.heads for part in summands(gap)):
        scale, factors = primitive_powers(gap)
        gap = from_powers(factors.items(), scale)
    return gap.value if isinstance(gap, Num) else None


def irreducible_powers(term: Term) -> tuple[Rational, dict[Term, Term]]:
    """The term as a number times powers of irreducible, primitive factors."""
    scale, factors = primitive_powers(term)
    pairs = [(b if integer(e) is None else _factor_polynomial(b), e) for b, e in factors.items()]
    result: dict[Term, Term] = {}
    for base, exponent in pairs:
        inner_scale, inner = primitive_powers(from_powers([(base, exponent)]), deep=False)
        scale *= inner_scale
        for key, count in inner.items():
            result[key] = result[key] + count if key in result else count
    return scale, {base: exponent for base, exponent in result.items() if exponent != ZERO}


def factor(term: Term) -> Term:
    scale, factors = irreducible_powers(term)
    order = {variable: place for place, variable in enumerate(variables(term))}
    return without_minus(from_powers(((_ordered(b, order), e) for b, e in factors.items()), scale))


def without_minus(term: Term) -> Term:
    """x·(b − a), not −x·(a − b), where a factor can take the sign."""
    scale, factors = powers(term)
    for base, exponent in factors.items() if scale < 0 else ():
        if (
            isinstance(base, Add)
            and 2 * sum(c < 0 for c in base.terms.values()) >= len(base.terms)
            and (integer(exponent) or 0) % 2
        ):
            return from_powers(((-b if b is base else b, e) for b, e in factors.items()), -scale)
    return term


def _ordered(term: Term, order: dict[Var, int]) -> Term:
    """A sum with its names in the order that the user gave them, and its constant last."""
    if not isinstance(term, Add):
        return term
    places = {p: min((order.get(v, 0) for v in variables(p)), default=len(order)) for p in term.terms}
    return Add(dict(sorted(term.terms.items(), key=lambda item: places[item[0]])))


def _factor_polynomial(term: Term) -> Term:
    """Split an expanded polynomial with SymPy, which is imported only if it could split."""
    if not isinstance(term, Add) or "mul" not in term.heads:
        return term
    monomials: list[dict[Term, int]] = []
    for part in term.terms:
        counts = {(b, e): integer(e) or 0 for b, e in powers(part)[1].items()}
        monomials.append({b if n > 0 else b**e: max(n, 1) for (b, e), n in counts.items()})
    unknowns = list(dict.fromkeys(unknown for monomial in monomials for unknown in monomial))
    size = (len(monomials), max(sum(m.values()) for m in monomials), len(unknowns))
    lone = any(list(m.values()) == [1] and sum(m.keys() <= o.keys() for o in monomials) == 1 for m in monomials)
    if size[1] < 2 or lone or any(have > most for have, most in zip(size, _MOST_FACTORED, strict=True)):
        return term
    from sympy.polys.domains import ZZ
    from sympy.polys.rings import PolyRing

    ring = PolyRing([f"x{place}" for place in range(len(unknowns))], ZZ)
    degrees = (tuple(monomial.get(unknown, 0) for unknown in unknowns) for monomial in monomials)
    scale, pieces = ring(dict(zip(degrees, term.terms.values(), strict=True))).factor_list()

    def restored(piece: dict[tuple[int, ...], int]) -> Term:
        return add(
            *(from_powers(zip(unknowns, map(Num, d), strict=True), int(c)) for d, c in sorted(piece.items())[::-1])
        )

    return from_powers(((restored(piece), Num(count)) for piece, count in pieces), int(scale))
