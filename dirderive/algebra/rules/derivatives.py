"""Derivatives with respect to a name, or to one entry of an array."""

from dirderive.algebra.rules.factorials import as_gammas
from dirderive.algebra.rules.gamma import argument
from dirderive.algebra.rules.logs import polygamma
from dirderive.errors import Unsupported
from dirderive.kernel.rule import Context, rule
from dirderive.terms.build import GAMMA_FAMILY, eq, gamma, log, ne, nonpole, rebound
from dirderive.terms.nodes import ONE, ZERO, Add, Big, Call, E, Loop, Mul, Term, Var, add, big, fresh, mul, powers

_NEVER_ZERO = GAMMA_FAMILY | {"prod"}  # these go by their logarithmic derivative, and the others by the product rule


@rule("derivative", "Derivative(loggamma(x), x) = digamma(x)", "x > 0", cites={})
def take_derivative(term: Term, context: Context) -> Term | None:
    body, x = term.parts
    assert isinstance(x, Var)
    if body.heads & {"integral", "endless", "derivative"}:
        return None
    if not _require_no_zeros(body, x, context):
        raise Unsupported(f"there is no rule for {term} where a product or a reciprocal gamma in it is 0")
    return derivative(rebound(body, x.free), x)


def _require_no_zeros(term: Term, x: Var, context: Context) -> bool:
    """A logarithmic derivative has no value where its function is 0."""
    if x.key not in term.free or term.head == "log":
        return True
    if isinstance(term, Big):
        inside = context.inside(term.loop, term.where)
        is_nonzero = ne(term.body, 0)
        is_regular = term.head == "sum" or inside.require(is_nonzero) or inside.facts.possible(is_nonzero)
        return is_regular and _require_no_zeros(term.body, x, inside)
    for base, exponent in powers(term)[1].items():
        if base.head in GAMMA_FAMILY and x.key in base.free:
            above, below = as_gammas(base) if argument(base) is None else ([base], [])
            reciprocals = above if context.facts.positive(-exponent) else below
            if not all(require_no_pole(argument(one) or ONE, context) for one in reciprocals if x.key in one.free):
                return False
    return all(
        _require_no_zeros(part, x, context)
        for part in term.parts
        if not isinstance(term, Mul) or part.head not in GAMMA_FAMILY
    )


def require_no_pole(x: Term, context: Context) -> bool:
    facts = context.facts
    return facts.holds(nonpole(x)) or (not facts.nonnegative(-x) and context.require(nonpole(x)))


def derivative(term: Term, x: Var) -> Term:
    """No index that is bound in the term may be a subscript of x."""
    if x.key not in term.free:
        return ZERO
    if isinstance(term, Var) and term.key == x.key and len(term.index) == len(x.index):
        return mul(*map(eq, term.index, x.index))
    if isinstance(term, Add):
        return add(*(derivative(part, x) * scale for part, scale in term.terms.items()))
    if isinstance(term, Mul):
        return _of_product(term, x)
    if isinstance(term, Big) and term.head == "sum":
        return big("sum", derivative(term.body, x), term.loop, term.where)
    if term.head in _NEVER_ZERO:
        return term * log_derivative(term, x)
    if term.head == "log":
        return log_derivative(term.parts[0], x)
    return _by_the_chain_rule(term, x)


def _of_product(term: Mul, x: Var) -> Term:
    factors = term.factors.items()
    of_exponents = (term * _log(base) * derivative(n, x) for base, n in factors if x.key in n.free)
    of_gammas = add(*(n * log_derivative(base, x) for base, n in factors if base.head in _NEVER_ZERO))
    others = (term / base * n * derivative(base, x) for base, n in factors if base.head not in _NEVER_ZERO)
    return add(term * of_gammas, *others, *of_exponents)


def _log(base: Term) -> Term:
    return ONE if base == E else log(base)


def _by_the_chain_rule(term: Term, x: Var) -> Term:
    match term.head, term.parts:
        case "group", (inner,):
            outer = ONE
        case "loggamma", (inner,):
            outer = polygamma(0, inner)
        case "polygamma", (order, inner) if x.key not in order.free:
            outer = Call("polygamma", order + 1, inner)
        case "harmonic", (inner,):
            outer = polygamma(1, inner + 1)
        case "sin", (inner,):
            outer = Call("cos", inner)
        case "cos", (inner,):
            outer = -Call("sin", inner)
        case _:
            raise Unsupported(f"there is no rule for the derivative of {term}")
    return outer * derivative(inner, x)


def log_derivative(term: Term, x: Var) -> Term:
    """The derivative of log |term|."""
    if x.key not in term.free:
        return ZERO
    if isinstance(term, Mul):
        factors = term.factors.items()
        of_exponents = (_log(base) * derivative(n, x) for base, n in factors if x.key in n.free)
        return add(*(n * log_derivative(base, x) for base, n in factors), *of_exponents)
    if isinstance(term, Big) and term.head == "prod":
        return big("sum", log_derivative(term.body, x), term.loop, term.where)
    if (inner := argument(term)) is not None:
        return polygamma(0, inner) * derivative(inner, x)
    if term.head == "multigamma" and x.key not in term.parts[0].free:
        size, inner = term.parts
        step = fresh("j", term.free)
        return big("sum", polygamma(0, inner + (1 - step) / 2), Loop(step, ONE, size)) * derivative(inner, x)
    if term.head in GAMMA_FAMILY:
        above, below = ([log_derivative(gamma(argument(g) or ONE), x) for g in side] for side in as_gammas(term))
        return add(*above) - add(*below)
    return derivative(term, x) / term
