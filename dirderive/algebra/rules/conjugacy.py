"""Densities, likelihoods, and the three integrals that join them."""

from dirderive.algebra.rules.indicators import picked
from dirderive.algebra.rules.loops import merge, pull_constants
from dirderive.errors import Divergent, Unsupported
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.model.graph import Draw, Model, Prior
from dirderive.terms.algebra import factor_content
from dirderive.terms.build import (
    body_at,
    eq,
    exp,
    gamma,
    group,
    linear_in,
    lt,
    offset,
    rebound,
    separate,
    transform,
    variables,
)
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import (
    ONE,
    ZERO,
    Big,
    Call,
    E,
    Integral,
    Loop,
    Term,
    Var,
    add,
    big,
    fresh,
    from_powers,
    mul,
    powers,
    substitute,
)


def density(prior: Prior, hyperparameters: tuple[Term, ...] | None = None) -> Term:
    """The prior's density, with its normalising constant as a group."""
    x, (a, *rest) = prior.parameter, hyperparameters or prior.hyperparameters
    if prior.label:
        constant = gamma(big("sum", a, prior.label)) / big("prod", gamma(a), prior.label)
        return group(constant) * big("prod", x ** (a - 1), prior.label)
    (b,) = rest
    if prior.family == "Beta":
        return mul(1 / Call("beta", a, b), x ** (a - 1), (1 - x) ** (b - 1))
    return mul(group(b**a / gamma(a)), x ** (a - 1), exp(-b * x))


def likelihood(draw: Draw) -> tuple[Term, Term]:
    """The probability of a draw, as the part that involves a prior's variable and the part that does not."""
    x, p, exposure = draw.entry, draw.parameter, draw.exposure
    kernel = {"Categorical": lambda: p, "Bernoulli": lambda: p**x * (1 - p) ** (1 - x)}.get(
        draw.family, lambda: p**x * exp(mul(-ONE, exposure, p))
    )()
    rest = exposure**x / Call("factorial", x) if draw.family == "Poisson" else ONE
    return (ONE, kernel * rest) if draw.known else (kernel, rest)


def own_density(node: Term, model: Model, facts: Facts) -> Term:
    """The formula for p(θ) or q(θ)."""
    at, owner = node.parts[0], node.parts[-1]
    assert isinstance(at, Var) and isinstance(owner, Var)
    prior = model.priors[owner.name]
    formula = pull_constants(density(prior), facts.given(*prior.scope))
    formula = transform(formula, lambda t: Var(at.name, t.index) if isinstance(t, Var) and t.name == prior.name else t)
    return substitute(formula, dict(zip(prior.entry.index, at.index, strict=True)))


def inserting_density(model: Model) -> Rule:
    @rule("density mul integral", needs="density")
    def insert_density(term: Term, context: Context) -> Term | None:
        if isinstance(term, Integral):
            constant, moving = separate(term.body, [term.variable.name, term.variable.name + "[]"])
            return constant * term.rebuilt([moving, *term.parts[1:]])
        if term.head == "density":
            return rebound(own_density(term, model, context.facts), context.bound)
        scale, factors = powers(merge(term, context.facts))
        return from_powers(((b, factor_content(e) if b == E else e) for b, e in factors.items()), scale)

    return insert_density


def exponents(kernel: Term, row: Var, domain: str, size: Term) -> tuple[Loop | None, tuple[Term, ...]]:
    """The hyperparameters of the density that the kernel is proportional to; a Dirichlet's are in its label."""
    factors = dict(powers(kernel)[1])
    label = None
    found: tuple[Term, ...] = ()
    if domain == "simplex":
        products = [
            b for b in factors if isinstance(b, Big) and b.head == "prod" and b.loop[1:] == (ONE, size) and not b.where
        ]
        name = products[0].loop.index.name if products else "j"
        label = Loop(fresh(name, kernel.free | row.free | size.free), ONE, size)
        entry, parts = Var(row.name, (*row.index, label.index)), []
        for product in products:
            if (count := powers(body_at(product, label.index))[1]).keys() == {entry} and powers(product.body)[0] == 1:
                parts.append(count[entry] * factors.pop(product))
        for base in [b for b in factors if isinstance(b, Var) and b.name == row.name and b.index[:-1] == row.index]:
            parts.append(eq(label.index, base.index[-1]) * factors.pop(base))
        found = (add(*parts, ONE),)
    elif domain == "unit":
        found = (factors.pop(row, ZERO) + 1, factors.pop(1 - row, ZERO) + 1)
    elif line := linear_in(factors.pop(E, ZERO), row):
        found = (factors.pop(row, ZERO) + 1, -line[0]) if line[1] == ZERO else ()
    if factors or not found or any(row.name in (v.name for v in variables(part)) for part in found):
        raise Unsupported(f"there is no rule for the integral of {from_powers(factors.items()) if factors else kernel}")
    return label, found


@rule("integral")
def conjugate_integral(term: Term, context: Context) -> Term | None:
    assert isinstance(term, Integral)
    label, (a, *rest) = exponents(term.body, term.variable, term.domain, term.size)
    if label is None:
        return Call("beta", a, *rest) if term.domain == "unit" else group(gamma(a) / rest[0] ** a)
    return group(big("prod", gamma(a), label) / gamma(big("sum", a, label)))


def require_convergence(term: Term, context: Context) -> None:
    """Counts keep a model's integrals finite, but a user's powers need not. Records what each needs."""
    if term.head == "slope":
        require_convergence(substitute(term.parts[0], {term.parts[1]: ZERO}), context)
    elif isinstance(term, Integral):
        label, (shape, *_) = exponents(term.body, term.variable, term.domain, term.size)
        assert label
        _require_positive(Big("prod", shape, label), context)
    elif "integral" in term.heads:
        for part in term.parts:
            require_convergence(part, context.inside(term.loop, term.where) if isinstance(term, Big) else context)


def _require_positive(shapes: Big, context: Context) -> None:
    """Each shape is positive, as is each on the way to it, when the entries' powers are added one by one."""
    found = picked(shapes)
    groups = list(found.values())
    for place, value in enumerate([None, *found]):
        shape = substitute(shapes.body, {test: ZERO for tests in groups[place:] for test in tests})
        shape = substitute(shape, {shapes.loop.index: value}) if value else shape
        scope = context if value else context.inside(shapes.loop)
        if not scope.require(lt(-offset(shape), shape - offset(shape))):
            raise Divergent(f"the expectation diverges: a parameter becomes {shape}, which is not positive")
