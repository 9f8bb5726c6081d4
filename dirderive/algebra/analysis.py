"""Working out the derivatives, integrals and infinite sums in a formula. The other rules do not know them."""

from dirderive.algebra.rules import derivatives, finite_sums, infinite_sums, integrals, stirling
from dirderive.errors import Unsupported
from dirderive.kernel.chain import Chain
from dirderive.terms.build import ANALYSIS, subterms
from dirderive.terms.nodes import ENDLESS, Big, Term

# The first that fits is applied, so the most telling name comes first.
_RULES = (
    derivatives.take_derivative,
    integrals.reverse_ends,
    integrals.gamma_integral,
    integrals.gaussian_integral,
    integrals.student_integral,
    integrals.beta_integral,
    integrals.antiderivative,
    integrals.integrate_each_term,
    stirling.stirling_sum,
    infinite_sums.exponential_series,
    infinite_sums.geometric_series,
    finite_sums.binomial_theorem,
    finite_sums.vandermonde,
    infinite_sums.terminating_series,
    infinite_sums.binomial_series,
    infinite_sums.rational_series,
    infinite_sums.gauss_series,
    infinite_sums.sum_each_term,
    infinite_sums.converging,
    infinite_sums.hypergeometric_series,
)
_MOST_ROUNDS = 40


def worked_out(chain: Chain) -> Chain:
    for _ in range(_MOST_ROUNDS):
        if chain.term.heads.isdisjoint(ANALYSIS):
            return chain
        further = next((found for one in _RULES if (found := chain.apply(one)) is not chain), None)
        if further is None:
            break
        chain = further
    *_, innermost = filter(_is_open, subterms(chain.term))
    raise Unsupported(f"there is no rule that gives {innermost} in closed form")


def _is_open(node: Term) -> bool:
    return node.head in ("derivative", "integral") or (isinstance(node, Big) and node.loop.high == ENDLESS)
