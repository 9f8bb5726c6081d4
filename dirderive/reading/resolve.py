"""From a model's lines to its meaning: which name is what, and what each draw is drawn from."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dirderive.errors import Error, InputError, Place, Unsupported, suggestion
from dirderive.model.graph import CONJUGATE, Draw, Model, Prior, Statement
from dirderive.reading.model import Line, Source, parse_model
from dirderive.reading.wellformed import check_model
from dirderive.terms.build import integer, le, linear_in, lt, separate, subterms, transform, variables, whole
from dirderive.terms.conditions import Each, Fact
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, PI, ZERO, Loop, Term, Var, fresh, substitute, summands
from dirderive.terms.typed import LITERAL, is_literal

_ARITHMETIC = frozenset(("var", "add", "mul", "range"))
_LARGEST_SMALL_SIZE = 6


def read_model(text: str, source: str = "") -> Model:
    parsed = parse_model(text, source)
    model = replace(_resolved(parsed), as_typed=_as_typed(parsed, parse_model(text, source, LITERAL)))
    sizes: dict[Var, Term] = {}
    lines = [_with_named_sizes(line, sizes) for line in parsed.lines]
    with suppress(Error):  # the numbers may fit each other, as 1..99 does in 1..100, where names would not
        return replace(model, general=(_resolved(replace(parsed, lines=lines)), sizes)) if sizes else model
    return model


def _as_typed(parsed: Source, literal: Source) -> tuple[tuple[Term, Term], ...]:
    pairs = (
        pair
        for lines in zip(literal.lines, parsed.lines, strict=True)
        for pair in zip(*map(_terms, lines), strict=True)
    )
    return tuple(dict.fromkeys(pair for pair in pairs if is_literal(pair[0])))


def name_size(size: Term, sizes: dict[Var, Term]) -> Term:
    """A name for a large fixed size, which is entered in `sizes`; any other size as it is."""
    if (integer(size) or 0) <= _LARGEST_SMALL_SIZE:
        return size
    sizes[name := Var(f"size {size}")] = size
    return name


def _with_named_sizes(line: Line, sizes: dict[Var, Term]) -> Line:
    named = partial(name_size, sizes=sizes)

    def in_ranges(node: Term) -> Term:
        return node.rebuilt([node.parts[0], named(node.parts[1])]) if node.head == "range" else node

    first, *rest = (transform(argument, in_ranges) for argument in line.arguments)
    arguments = (first, *(map(named, rest) if line.family in ("Dirichlet", "given") else rest))
    return replace(line, arguments=arguments, loops=tuple(lp._replace(high=named(lp.high)) for lp in line.loops))


def _resolved(parsed: Source) -> Model:
    resolver = _Resolver(parsed.lines)
    statements = resolver.statements()
    for name, (_, place) in parsed.value_names.items():
        if name not in resolver.defined or resolver.defined[name].family in CONJUGATE.values():
            raise InputError(f"'{name}' is not a drawn variable{suggestion(name, resolver.defined)}", place)
    value_names = {name: shown for name, (shown, _) in parsed.value_names.items()}
    model = Model(parsed.title, statements, tuple(resolver.facts), resolver.inputs, value_names, parsed.question)
    model = replace(model, conditions=(*model.conditions, *_value_facts(model)))
    check_model(model)
    return model


def placeholders(name: str, count: int) -> Var:
    return Var(name, tuple(Var(f"#{place}") for place in range(count)))


def _value_facts(model: Model) -> Iterator[Fact]:
    for name, lines in model.arrays.items():
        entry = placeholders(name, len(lines[0].entry.index))
        low, high = model.values_of(entry)
        for condition in (whole(entry), le(low, entry), le(entry, high) if high else ONE):
            yield Each(entry, condition) if entry.index else condition


def dirichlet_parameters(arguments: tuple[Term, ...], label: Var, place: Place | None) -> tuple[Term, Term]:
    """The entry at `label` and the size, of `alpha[1..K]` or of `alpha, K`."""
    ranges = {node for node in subterms(arguments[0]) if node.head == "range"}
    if len(arguments) == 2 and not ranges:
        return arguments[0], arguments[1]
    if len(ranges) != 1 or len(arguments) == 2:
        raise InputError("write a vector as alpha[1..K], or one value and a size as (alpha, K)", place)
    (span,) = ranges
    if span.parts[0] != ONE:
        raise InputError("a vector's entries are counted from 1", place)
    return substitute(arguments[0], {span: label}), span.parts[1]


class _Resolver:
    def __init__(self, lines: list[Line]) -> None:
        self.defined: dict[str, Line] = {}
        for line in lines:
            self._declare(line)
        if "pi" not in self.defined and not any(loop.index.name == "pi" for line in lines for loop in line.loops):
            lines = [replace(ln, arguments=tuple(substitute(a, {Var("pi"): PI}) for a in ln.arguments)) for ln in lines]
        self.lines = lines
        self.inputs: dict[str, str] = {}
        self.shapes: dict[str, int] = {}
        self.facts: list[Fact] = []
        self.priors: dict[str, Prior] = {}
        self.indices = {loop.index.name for line in lines for loop in line.loops}
        self.mentioned = {key.removesuffix("[]") for ln in lines for term in _terms(ln) for key in term.free}

    def _declare(self, line: Line) -> None:
        name, first = line.entry.name, self.defined.setdefault(line.entry.name, line)
        if first is line:
            return
        where = f"on line {first.parser.line}"
        if line.family in CONJUGATE.values() and first.family == line.family and line.entry.index:
            raise Unsupported(f"'{name}' already has a prior {where}; a prior takes one line", line.place())
        if line.family in CONJUGATE.values() or first.family in CONJUGATE.values() or not line.entry.index:
            raise InputError(f"'{name}' is defined twice: here and {where}", line.place())
        if len(first.entry.index) != len(line.entry.index):
            raise InputError(f"'{name}' has {len(first.entry.index)} subscript(s) {where}", line.place())

    def statements(self) -> tuple[Statement, ...]:
        for line in self.lines:
            self._loops(line)
        for line in self.lines:
            if line.family in CONJUGATE.values():
                self.priors[line.entry.name] = self._prior(line)
        statements = tuple(self.priors.get(line.entry.name) or self._draw(line) for line in self.lines)
        for line in self.lines:
            self._subscripts(line)
        return statements

    def _inputs(self, line: Line, terms: Iterable[Term], kind: str, hidden: Iterable[Var] = ()) -> Iterator[Var]:
        """Declare each name outside subscripts that is not a loop index as an input of this kind."""
        own = {*hidden, *(loop.index for loop in line.loops)}
        for term in terms:
            if not term.heads <= _ARITHMETIC | ({"pi", "e", "log"} if kind != "size" else set()):
                raise Unsupported(f"each {kind} is built from names, numbers and arithmetic alone", line.place())
            for name in _outer_variables(term):
                if name in own:
                    continue
                if name.name in self.defined:
                    if self.defined[name.name].family == "given" and kind != "size":
                        continue
                    cause = (
                        f"'{name.name}' is {'given data' if self.defined[name.name].family == 'given' else 'random'}"
                    )
                    raise Unsupported(f"{cause}, so it is not conjugate as any {kind}", line.place(name.name))
                if not name.index and name.name in self.indices:
                    raise InputError(f"the index '{name.name}' has no loop at this point", line.place(name.name))
                if self.shapes.setdefault(name.name, len(name.index)) != len(name.index):
                    count = self.shapes[name.name]
                    raise InputError(f"'{name.name}' has {count} subscript(s) elsewhere", line.place(name.name))
                if self.inputs.setdefault(name.key, kind) == kind:
                    yield name

    def _know(self, name: Var, condition: Term) -> None:
        entry = placeholders(name.name, len(name.index))
        self.facts.append(Each(entry, substitute(condition, {name: entry})) if name.index else condition)

    def _sizes(self, line: Line, terms: Iterable[Term], least: int) -> None:
        for name in self._inputs(line, terms, "size"):
            self._know(name, whole(name))
            self._know(name, le(least if name.index else 1, name))
        for term in terms:
            latent = [v for v in variables(term) if v.name in self.defined]
            if latent:
                raise Unsupported(f"a size cannot depend on '{latent[0].name}'", line.place(latent[0].name))
            if any(not isinstance(scale, int) for scale in summands(term).values()):
                raise InputError(f"{term} is not an integer, so it cannot be a size", line.place())

    def _at_least(self, line: Line, size: Term, least: Term) -> None:
        names = _outer_variables(size)
        if le(least, size) == ZERO:
            raise InputError(f"the size {size} must be at least {least}", line.place())
        if names and not least.free and all(self.inputs.get(name.key) == "size" for name in names):
            if len(names) == 1 or not any(name.index for name in names):
                self._know(names[0], le(least, size))

    def _loops(self, line: Line) -> None:
        for place, loop in enumerate(line.loops):
            name = loop.index.name
            if name in self.defined or any(other.index == loop.index for other in line.loops[:place]):
                raise InputError(f"the name '{name}' is already in use, so it cannot be an index", line.place(name))
            self._sizes(replace(line, loops=line.loops[:place]), loop[1:], 0)
            if later := {lp.index.name for lp in line.loops[place:]} & (loop.low.free | loop.high.free):
                raise InputError(f"the index '{min(later)}' is used before its loop", line.place(min(later)))
            self._at_least(line, loop.high, loop.low - 1)
            lines = [linear_in(subscript, loop.index) for subscript in line.entry.index]
            if not any(name in subscript.free for subscript in line.entry.index):
                cause = f"{line.entry} is defined once for each {name}, which is not among its subscripts"
                raise InputError(cause, line.place())
            if not any(found and integer(found[0]) in (1, -1) for found in lines):
                raise Unsupported(
                    f"{line.entry} must have {name}, or {name} plus a number, as a subscript", line.place()
                )
        for subscript in line.entry.index:
            if len(subscript.free & {loop.index.name for loop in line.loops}) > 1 or any(
                variable.name in self.defined for variable in variables(subscript)
            ):
                raise Unsupported(f"the subscript {subscript} must follow one loop index", line.place())

    def _label(self, line: Line, size: Term) -> Var:
        """The letter that the model itself uses to count to this size, or a customary one."""
        own = {loop.index.name for loop in line.loops}
        used = [
            lp.index.name for ln in self.lines if ln.family in CONJUGATE.values() for lp in ln.loops if lp.high == size
        ]
        customary = [size.name.lower()] if isinstance(size, Var) and size.name in ("K", "V", "L") else []
        taken = self.mentioned | set(self.defined)
        options = [name for name in used if name not in own] + [n for n in (*customary, *"jlhru") if n not in taken]
        return Var(options[0]) if options else fresh("j", taken)

    def _prior(self, line: Line) -> Prior:
        if sorted(map(repr, line.entry.index)) != sorted(loop.index.name for loop in line.loops):
            raise InputError(f"the subscripts of {line.entry} must be the indices of its loops", line.place())
        hyperparameters, label = line.arguments, None
        if line.family == "Dirichlet":
            size = dirichlet_parameters(line.arguments, Var("#"), line.place())[1]
            label = Loop(self._label(line, size), ONE, size)
            hyperparameters = dirichlet_parameters(line.arguments, label.index, line.place())[:1]
            self._sizes(line, [size], 1)
            self._at_least(line, size, ONE)
        for name in self._inputs(line, hyperparameters, "hyperparameter", label[:1] if label else ()):
            self._know(name, lt(0, name))
        for term in hyperparameters:
            random = [
                v.name for v in variables(term) if v.name in self.defined and self.defined[v.name].family != "given"
            ]
            if random or "range" in term.heads:
                cause = f"cannot depend on '{random[0]}'" if random else "is one number here"
                raise Unsupported(f"a hyperparameter {cause}", line.place(random[0] if random else None))
            if not Facts(self.facts).inside(label or Loop(Var("#"), ONE, ONE)).possible(lt(0, term)):
                raise InputError(f"the hyperparameter {term} is not positive", line.place())
            if term.free <= {key for key in self.inputs if key[-1] != "]"}:
                self.facts.append(lt(0, term))
        return Prior(line.entry, line.loops, line.family, line.place(), hyperparameters, label)

    def _draw(self, line: Line) -> Draw:
        draw = Draw(line.entry, line.loops, line.family, line.place(), high=None if line.family == "Poisson" else ONE)
        if line.family == "given":
            self._sizes(line, line.arguments, 1)
            self._at_least(line, line.arguments[1], line.arguments[0])
            return replace(draw, low=line.arguments[0], high=line.arguments[1])
        (argument,) = line.arguments
        used = [name for name in variables(argument) if name.name in self.priors]
        if not used:
            return self._known(line, draw, argument)
        prior, place = self.priors[used[0].name], line.place(used[0].name)
        exposure, source = separate(argument, [used[0].key])
        if prior.family != CONJUGATE[line.family]:
            cause = f"'{prior.name}' has a {prior.family} prior, but a {line.family} needs a {CONJUGATE[line.family]}"
            raise Unsupported(f"not a conjugate pair: {cause}", place)
        if len(used) > 1 or source != used[0] or (exposure != ONE and line.family != "Poisson"):
            raise Unsupported(f"not conjugate: {argument} must be one parameter, or a rate times an exposure", place)
        index = used[0].index
        if prior.label and index and index[-1].head == "range" and index[-1].parts == prior.label[1:]:
            index = index[:-1]
        if len(index) != len(prior.entry.index) or any("range" in subscript.heads for subscript in index):
            raise InputError(f"'{prior.name}' takes {len(prior.entry.index)} subscript(s) for its row", place)
        for name in self._inputs(line, [exposure], "exposure"):
            self._know(name, lt(0, name))
        draw = replace(draw, source=Var(prior.name, index), exposure=exposure)
        if not prior.label:
            return draw
        size = substitute(prior.label.high, dict(zip(prior.entry.index, index, strict=True)))
        self._sizes(line, [size], 1)
        return replace(draw, low=ONE, high=size)

    def _known(self, line: Line, draw: Draw, argument: Term) -> Draw:
        names = [name for name in _outer_variables(argument) if name.name not in self.defined]
        used = {v.name for ln in self.lines for term in ln.arguments for v in variables(term)}
        idle = [name for name in self.priors if name not in used]
        vector = isinstance(argument, Var) and argument.index and argument.index[-1].head == "range"
        if names and not vector and (line.family == "Categorical" or idle):
            unknown = names[0].name
            hint = suggestion(unknown, self.priors) or (f"; did you mean '{idle[0]}'?" if idle else "")
            hint = hint or f"; give it a prior, or write known probabilities as {unknown}[1..K]"
            raise InputError(f"'{unknown}' is not defined{hint}", line.place(unknown))
        if line.family == "Categorical":
            if not (vector and isinstance(argument, Var)):
                raise InputError("Categorical takes a Dirichlet vector, or known probabilities p[1..K]", line.place())
            size = dirichlet_parameters((argument,), Var("#"), line.place())[1]
            self._sizes(line, [size], 1)
            self._at_least(line, size, ONE)
            list(self._inputs(line, [argument], "distribution"))
            self._know(argument, le(0, argument))
            return replace(draw, source=Var(argument.name, argument.index[:-1]), known=True, low=ONE, high=size)
        if "range" in argument.heads or ZERO in (le(0, argument), le(argument, 1) if draw.high else ONE):
            raise InputError(f"{argument} is not a {'probability' if draw.high else 'rate'}", line.place())
        for name in self._inputs(line, [argument], "probability" if draw.high else "exposure"):
            self._know(name, le(0, name))
            if draw.high and name == argument:
                self._know(name, le(name, 1))
        return replace(draw, source=argument, known=True)

    def _subscripts(self, line: Line) -> None:
        """Each name in a subscript is an index, a size or a discrete variable."""
        own = {loop.index.name for loop in line.loops}
        entries = (variable for term in _terms(line) for variable in variables(term))
        for subscript in (subscript for entry in entries for subscript in entry.index):
            if not subscript.heads <= _ARITHMETIC:
                raise InputError(f"{subscript} is not a subscript", line.place())
            for name in _outer_variables(subscript):
                known = name.key in own or self.inputs.get(name.key) == "size"
                if name.name in self.priors:
                    raise InputError(f"'{name.name}' is continuous, so it cannot be a subscript", line.place(name.name))
                if not known and name.name not in self.defined:
                    hint = suggestion(name.name, {*own, *self.defined} - {line.entry.name})
                    hint = hint or f"; declare data as '{name} in 1..C'" * bool(name.index)
                    raise InputError(f"'{name.name}' is not defined{hint}", line.place(name.name))


def _terms(line: Line) -> tuple[Term, ...]:
    return (line.entry, *line.arguments, *(term for loop in line.loops for term in loop))


def _outer_variables(term: Term) -> list[Var]:
    """The names and entries of a term, but not those inside subscripts."""
    if isinstance(term, Var):
        return [term]
    return list(dict.fromkeys(name for part in term.parts for name in _outer_variables(part)))
