"""A Dirichlet distribution of symbolic or concrete dimension."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any

from dirderive.derivation import Derivation
from dirderive.errors import InputError, Place
from dirderive.kernel.chain import Chain, Message, say
from dirderive.kernel.script import Definition, Script
from dirderive.reading.formula import Parser
from dirderive.reading.problem import Assumptions, Formula, Reader
from dirderive.reading.resolve import dirichlet_parameters, name_size, placeholders
from dirderive.rules.conjugacy import own_density
from dirderive.rules.factorials import evaluate
from dirderive.rules.loops import written_out
from dirderive.strategies.events import expectation
from dirderive.strategies.expect import derive_expectation
from dirderive.strategies.simplify import check_defined, spell_out
from dirderive.terms.build import eq, in_range, integer, le, log, lt, transform, variables, whole
from dirderive.terms.facts import Each, Fact, Facts
from dirderive.terms.model import Model, Prior, Question
from dirderive.terms.nodes import ONE, ZERO, Big, Call, Loop, Num, Term, Var, add, fresh, substitute

_PI, _MOST_ENTRIES = Var("pi"), 100


class Dirichlet:
    """`Dirichlet("alpha[1..K]")`, `Dirichlet("alpha/c", "c")` or `Dirichlet([2, 3, 5])`. Its variable is `pi`."""

    _weight: Term
    _size: Term

    def __init__(self, parameter: Any, size: Formula | None = None) -> None:
        self._reader = reader = Reader(("pi",))
        self._entries: tuple[Term, ...] = ()
        if isinstance(parameter, str):
            arguments = _arguments(parameter)
        elif (hasattr(parameter, "free_symbols") and not hasattr(parameter, "__len__")) or not hasattr(
            parameter, "__iter__"
        ):
            vector = type(parameter).__name__ == "IndexedBase"
            size = parameter.shape[0] if vector and size is None and parameter.shape else size
            if vector and size is not None:
                entry = reader.term(parameter[1])
                arguments, size = [entry.rebuilt([Call("range", ONE, reader.term(size))])], None
            else:
                arguments = [reader.term(parameter)]
        else:
            arguments = [Call("list", *map(reader.term, parameter))]
        arguments += [] if size is None else [reader.term(size, "size")]
        self._label = fresh("j", (key for argument in arguments for key in argument.free))
        if arguments[0].head == "list" and len(arguments) == 1:
            self._entries = arguments[0].parts
            self._weight, self._size = ZERO, Num(len(self._entries))
        elif len(arguments) <= 2 and arguments[0].head != "list":
            self._weight, self._size = dirichlet_parameters(tuple(arguments), self._label, None)
        else:
            raise InputError("write a Dirichlet as alpha[1..K], as (alpha, K), or as a list [2, 3, 5]")
        self._check()

    def _check(self) -> None:
        if not self._size.free and (integer(self._size) or 0) < 1:
            raise InputError(f"the size of a Dirichlet is a positive integer, not {self._size}")
        if len(self._entries) > _MOST_ENTRIES:
            raise InputError(
                f"a list has at most {_MOST_ENTRIES} entries; write alpha[1..K], and give the numbers to value()"
            )
        labels = {Var(name) for name in (*"ijk", repr(self._size).lower())} - {self._label, self._size}
        if entry := next((v for v in variables(self._weight) if not labels.isdisjoint(v.index)), None):
            raise InputError(
                f"{entry} would be one number for all entries; write a vector as {entry.name}[1..{self._size}]"
            )
        for weight in self._entries or [self._weight]:
            if "pi" in weight.free or "pi[]" in weight.free or not Facts(self._facts()).possible(lt(0, weight)):
                raise InputError(f"the parameter {weight} is not a positive constant")

    def _inputs(self) -> dict[str, str]:
        names = {
            key: "hyperparameter" for term in (self._weight, *self._entries) for key in term.free - {self._label.name}
        }
        return names | dict.fromkeys(self._size.free, "size")

    def _facts(self) -> list[Fact]:
        facts: list[Fact] = []
        for name in variables(add(self._size, *(Call("list", term) for term in (self._weight, *self._entries)))):
            if kind := self._inputs().get(name.key):
                entry = placeholders(name.name, len(name.index))
                conditions = (whole(entry), le(1, entry)) if kind == "size" else (lt(0, entry),)
                facts += [Each(entry, condition) if name.index else condition for condition in conditions]
        plain = (term for term in self._entries or [self._weight] if self._label.name not in term.free and term.free)
        return [*facts, le(1, self._size), *(lt(0, term) for term in plain)]

    def _prior(self, name: str, letter: str, taken: set[str]) -> tuple[Prior, list[Definition]]:
        """The prior, and for concrete parameters the definition of the name that stands for them."""
        label = fresh(
            self._label.name if "j" not in taken else next((n for n in "klmr" if n not in taken), "j"),
            taken | self._inputs().keys(),
        )
        weight, concrete = substitute(self._weight, {self._label: label}), []
        if self._entries:
            weight = Var(fresh(letter, {key.removesuffix("[]") for key in (*taken, *self._inputs())}).name, (label,))
            concrete = [Definition(weight, add(*(eq(label, n) * entry for n, entry in enumerate(self._entries, 1))))]
        return Prior(Var(name), (), "Dirichlet", Place("", 1, 1, ""), (weight,), Loop(label, ONE, self._size)), concrete

    def _derive(
        self,
        head: Term,
        first: Message | None,
        terms: Sequence[Term],
        assume: Assumptions,
        other: "Dirichlet | None" = None,
    ) -> Derivation:
        taken = {key for term in terms for key in term.free} | set(other._inputs() if other else ())
        priors, concrete = {}, []
        facts: list[Fact] = [Each(entry := placeholders("pi", 1), lt(0, entry))]
        inputs: dict[str, str] = {}
        for name, letter, one in [("pi", "alpha", self), *([("#q", "beta", other)] if other else [])]:
            priors[name], own = one._prior(name, letter, taken | set(self._inputs()))
            concrete += own
            facts += [*one._facts(), *(Each(d.name, lt(0, d.name)) for d in own)]
            inputs |= one._inputs()
        label = priors["pi"].label
        assert label
        needed: list[Term] = []
        for subscript in _subscripts(terms, {"pi[]", *(key for key in inputs if key.endswith("[]"))}):
            if not Facts(facts).possible(*in_range(subscript, label)):
                raise InputError(f"the subscript {subscript} is outside 1..{self._size}")
            needed += in_range(subscript, label)
        free = _subscripts(terms, {"pi[]", *(key for key in inputs if key.endswith("[]"))}, ends=False)
        facts += [c for i in free if isinstance(i, Var | Num) for c in (whole(i), *in_range(i, label))]
        problem = self._reader.problem([*terms, priors["pi"].hyperparameters[0], self._size], assume, facts)
        model = Model("", tuple(priors.values()), problem.facts, inputs, {}, None)
        chain = Chain(head, problem.facts, may_assume=True).assuming([c for c in needed if not problem.facts.holds(c)])
        chain = derive_expectation(chain.then(first, head.parts[1]) if first else chain, model, concrete)
        intro = [say("under", variable=Call("row", _PI), distribution=self._node(priors["pi"]))]
        intro += [say("against", distribution=other._node(priors["#q"]))] if other else []
        definitions = (*concrete, *problem.definitions)
        script = Script(
            (*intro, chain),
            chain,
            {},
            definitions,
            model=model,
            question=Question("expectation"),
            stated=problem.stated,
        )

        @cache
        def general() -> tuple[Script, dict[Var, Term]]:
            sizes: dict[Var, Term] = {}
            p, q = self._general(priors["pi"], sizes), other and other._general(priors["#q"], sizes)

            def resized(node: Term) -> Term:
                whole_range = isinstance(node, Big) and node.loop.high == self._size
                return node.rebuilt([node.parts[0], p._size, *node.parts[2:]]) if whole_range else node

            formulas = [transform(term, resized) for term in terms]
            return p._derive(transform(head, resized), first, formulas, assume, q)._script, sizes

        fixed = concrete or name_size(self._size, {}) != self._size
        return Derivation(replace(script, free_terms=tuple(terms), general=general if fixed else None), problem.symbols)

    def _general(self, prior: Prior, sizes: dict[Var, Term]) -> "Dirichlet":
        """The same with names for its list of numbers, and for its size if that is large."""
        named = copy(self)
        named._entries, named._size = (), name_size(self._size, sizes)
        named._weight = substitute(prior.hyperparameters[0], {prior.axes[0].index: self._label})
        return named

    def _node(self, prior: Prior) -> Term:
        return (
            Call("Dirichlet", Call("list", *self._entries), *prior.hyperparameters)
            if self._entries
            else Call("Dirichlet", *prior.hyperparameters, *(prior.label or ())[::2])
        )

    @property
    def density(self) -> Any:
        """The density at `pi[1], …, pi[K]` on the simplex, as a SymPy expression."""
        from dirderive.terms.bridge import to_sympy

        prior, concrete = self._prior("pi", "alpha", set())
        facts = Facts(self._facts())
        term = own_density(Call("density", _PI), Model("", (prior,), facts, {}, {}, None), facts)
        if concrete:
            term = spell_out(concrete)(
                transform(term, lambda t: written_out(t, _MOST_ENTRIES) or t if isinstance(t, Big) else t), facts
            )
        return to_sympy(evaluate(term, facts), self._reader.importer.symbols if self._reader.importer else {})

    def expect(self, formula: Formula, *, assume: Assumptions = ()) -> Derivation:
        """The expectation of a formula in `pi[i]`."""
        term = self._reader.term(formula)
        check_defined(term)
        if "pi" in term.free or any(v.name == "pi" and len(v.index) > 1 for v in variables(term)):
            raise InputError("pi is the Dirichlet vector here; write an entry as pi[i]")
        return self._derive(expectation(term), None, [term], assume)

    def entropy(self) -> Derivation:
        """−E[log p], with the measure on all coordinates but the last."""
        return self._derive(
            Call("named", Call("entropy"), -expectation(log(Call("density", _PI)))), say("entropy"), [], ()
        )

    def kl(self, other: "Dirichlet") -> Derivation:
        """KL(self ‖ other)."""
        if not isinstance(other, Dirichlet) or other._size != self._size:
            raise InputError(f"the divergence needs another Dirichlet of size {self._size}")
        if other._reader.importer:
            self._reader.importer = self._reader.importer or other._reader.importer
            self._reader.importer.symbols.update(other._reader.importer.symbols)
        difference = log(Call("density", _PI)) - log(Call("density", _PI, Var("#q")))
        return self._derive(Call("named", Call("kl"), expectation(difference)), say("kl"), [], (), other)

    def __repr__(self) -> str:
        if self._entries:
            return f"Dirichlet({list(self._entries)})"
        vector = self._label.name in self._weight.free
        entries = substitute(self._weight, {self._label: Var(f"1..{self._size}")})
        return f"Dirichlet({entries})" if vector else f"Dirichlet({self._weight}, {self._size})"

    def _repr_latex_(self) -> str:
        from dirderive.rendering.notation import Notation
        from dirderive.rendering.statements import StatementPrinter

        node = self._node(self._prior("pi", "alpha", set())[0])
        return rf"$\boldsymbol{{\pi}} \sim {StatementPrinter(Notation())(node).tex}$"


def _arguments(text: str) -> list[Term]:
    """`alpha[1..K]`, `alpha, K` or `[2, 3]`, alone or inside `Dirichlet(…)`."""
    parser = Parser(text, "distribution")
    parser.ranges = True

    def argument() -> Term:
        return Call("list", *parser.listed(parser.sum, "]")) if parser.accept("[") else parser.sum()

    if parser.next.text.lower() in ("dirichlet", "dir") and parser.tokens[1].text == "(":
        parser.position += 2
        arguments = parser.listed(argument, ")")
    else:
        arguments = parser.listed(argument, "")
    parser.position = min(parser.position, len(parser.tokens) - 1)
    parser.finish()
    return [Call("list", *arguments)] if len(arguments) > 2 else arguments


def _subscripts(terms: Sequence[Term], arrays: set[str], ends: bool = True) -> list[Term]:
    """The free subscripts of the arrays; with `ends`, also the first and last values of the bound ones."""

    def visit(term: Term) -> list[Term]:
        found = [*(term.index if isinstance(term, Var) and term.key in arrays else ())]
        found += [subscript for part in term.parts for subscript in visit(part)]
        if not isinstance(term, Big):
            return found
        index, low, high = term.loop
        bound = [subscript for subscript in found if index.name in subscript.free]
        # An end that moves with an outer index, as in j + 1..K, may mark an empty range.
        fixed = [end for end in (low, high) if ends and end.free <= outermost]
        return [i for i in found if i not in bound] + [substitute(i, {index: end}) for i in bound for end in fixed]

    outermost = frozenset().union(*(term.free for term in terms))
    return list(dict.fromkeys(found for term in terms for found in visit(term)))
