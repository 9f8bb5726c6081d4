"""The rules that take the marginal density of one more draw to the form in which it can be recognised."""

from dirderive.families.squares import mentions
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.terms.algebra import expand
from dirderive.terms.build import addends, distributed, gamma
from dirderive.terms.matrices import determinant, number_and_array, quadratic
from dirderive.terms.nodes import HALF, ONE, Add, E, Num, Term, Var, from_powers, powers


@rule("mul")
def tidy_exponents(term: Term, context: Context) -> Term | None:
    scale, factors = powers(term)
    return from_powers(((base, n if base == E else expand(n)) for base, n in factors.items()), scale)


@rule("mul", needs="multigamma")
def multigamma_ratio(term: Term, context: Context) -> Term | None:
    """Γ_D(a + ½)/Γ_D(a) = Γ(a + ½)/Γ(a + ½ − D/2), as all the other factors cancel."""
    factors = powers(term)[1]
    for above in (base for base in factors if base.head == "multigamma"):
        size, x = above.parts
        below = above.rebuilt([size, x - HALF])
        if factors.get(below) == -factors[above]:
            return term * (below / above * gamma(x) / gamma(x - size / 2)) ** factors[above]
    return None


@rule("mul", needs="outer")
def determinant_lemma(term: Term, context: Context) -> Term | None:
    """|A + c·uuᵀ| = |A|·(1 + c·uᵀA⁻¹u)."""
    for base, exponent in powers(term)[1].items():
        parts = addends(base.parts[0]) if base.head == "det" else []
        updates = [part for part in parts if number_and_array(part)[1].head == "outer"]
        if len(updates) == 1 and len(parts) > 1:
            (weight, product), matrix = number_and_array(updates[0]), base.parts[0] - updates[0]
            stretch = 1 + weight * quadratic(product.parts[0], 1 / matrix)
            return term / base**exponent * determinant(matrix, exponent) * stretch**exponent
    return None


def taking_out(x: Var) -> Rule:
    @rule("mul", needs="add")
    def take_out(term: Term, context: Context) -> Term | None:
        """(b + c·x²)ᵖ = bᵖ·(1 + c·x²/b)ᵖ."""
        for base, exponent in powers(term)[1].items():
            moving = [part for part in addends(base) if mentions(part, x)] if isinstance(base, Add) else []
            if (
                len(moving) == 1
                and moving[0].head == "mul"
                and exponent != Num(2)
                and (rest := base - moving[0]) != ONE
            ):
                return term / base**exponent * distributed(rest, exponent) * (1 + moving[0] / rest) ** exponent
        return None

    return take_out
