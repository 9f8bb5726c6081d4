"""Densities, and the integral of a kernel."""

from dirderive.algebra.rules.indicators import picked
from dirderive.algebra.rules.loops import merge, pull_constants
from dirderive.algebra.statistics import NoStatistic, conjugate_family, split, with_coefficients
from dirderive.errors import Divergent, Unsupported
from dirderive.families.distribution import Distribution, as_one_factor
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.model.graph import Model
from dirderive.terms.algebra import factor_content
from dirderive.terms.build import lt, offset, rebound, separate, transform
from dirderive.terms.facts import Facts
from dirderive.terms.matrices import component, span
from dirderive.terms.nodes import ONE, ZERO, Big, E, Integral, Loop, Term, Var, fresh, from_powers, powers, substitute


def own_density(node: Term, model: Model, facts: Facts) -> Term:
    """The formula for p(θ) or q(θ)."""
    at, owner = node.parts[0], node.parts[-1]
    assert isinstance(at, Var) and isinstance(owner, Var)
    prior = model.priors[owner.name]
    formula = pull_constants(prior.distribution.density(prior.value), facts.given(*prior.scope))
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


def proportional_to(kernel: Term, integral: Integral) -> Distribution:
    """The distribution of the integral's variable that has this kernel."""
    row, label = integral.variable, None
    if integral.domain == "simplex":
        products = (
            base for base in powers(kernel)[1] if isinstance(base, Big) and base.loop[1:] == (ONE, integral.size)
        )
        letter = next((product.loop.index.name for product in products), "j")
        label = Loop(fresh(letter, kernel.free | row.free | integral.size.free), ONE, integral.size)
        row = Var(row.name, (*row.index, span(integral.size)))
    try:
        found = split(kernel, row, label)
    except NoStatistic:
        found = None
    family = found and conjugate_family(integral.domain, found.forms, is_vector=bool(label))
    if not found or not family or found.rest != ONE or found.squares:
        raise Unsupported(f"there is no rule for the integral of {kernel}")
    return with_coefficients(family, found, label)


def dirichlet_weight(kernel: Term, integral: Integral) -> tuple[Loop, Term]:
    """A label, and the weight at that label of the Dirichlet that has this kernel."""
    weights, label = proportional_to(kernel, integral).arguments()
    return label, component(weights, label.index)


@rule("integral")
def conjugate_integral(term: Term, context: Context) -> Term | None:
    assert isinstance(term, Integral)
    return as_one_factor(proportional_to(term.body, term).normaliser)


def require_convergence(term: Term, context: Context) -> None:
    """Counts keep a model's integrals finite, but a user's powers need not. Records what each needs."""
    if term.head == "slope":
        require_convergence(substitute(term.parts[0], {term.parts[1]: ZERO}), context)
    elif isinstance(term, Integral):
        label, shape = dirichlet_weight(term.body, term)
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
