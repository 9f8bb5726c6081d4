"""The model language, line by line."""

from dataclasses import dataclass, field

from dirderive.errors import InputError, Place, Unsupported, suggestion
from dirderive.model.graph import Question
from dirderive.reading.formula import Parser
from dirderive.reading.tokens import LOOKALIKES, MOST_CHARACTERS
from dirderive.terms.nodes import INFINITY, Loop, Term, Var
from dirderive.terms.typed import COLLECTING, Collecting

MOST_STATEMENTS, MOST_LOOPS = 500, 16
QUESTIONS = ("conditional", "joint", "posterior", "partition")
_ARITIES = {"Dirichlet": (1, 2), "Beta": (2,), "Gamma": (2,), "Categorical": (1,), "Bernoulli": (1,), "Poisson": (1,)}
_FAMILIES = {name.lower(): name for name in _ARITIES} | {"dir": "Dirichlet", "cat": "Categorical"}
_BEYOND = "normal gaussian exponential uniform binomial multinomial geometric laplace wishart lognormal"


@dataclass(frozen=True)
class Line:
    """A statement as it was typed. Given data has the family "given", and its range for arguments."""

    entry: Var
    family: str
    arguments: tuple[Term, ...]
    loops: tuple[Loop, ...]
    parser: Parser

    def place(self, name: str | None = None) -> Place:
        """Where a name is last used before the loops, else anywhere; or the start of the line."""
        tokens = self.parser.tokens
        end = next((p for p, token in enumerate(tokens) if token.text.lower() == "for"), len(tokens))
        found = [token for token in (*tokens[:end][::-1], *tokens[end:]) if token.text == name]
        return self.parser.place((found or tokens)[0])


@dataclass
class Source:
    title: str = ""
    lines: list[Line] = field(default_factory=list)
    value_names: dict[str, tuple[str, Place]] = field(default_factory=dict)
    question: Question | None = None


def parse_model(text: str, source: str = "", build: Collecting = COLLECTING) -> Source:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the model is longer than {MOST_CHARACTERS:,} characters")
    model, started = Source(), False
    for number, raw in enumerate(text.splitlines(), 1):
        code = raw.translate(LOOKALIKES).partition("#")[0]
        if code.strip():
            _statement(_parser(raw[: len(code)], source, number, build), model)
        elif not started:
            model.title = "".join(filter(str.isprintable, " ".join(raw[len(code) :].lstrip("#＃").split())))
        started = started or bool(raw.translate(LOOKALIKES).strip())
    if not model.lines:
        raise InputError(f"{source or 'the model'} has no statement such as 'pi ~ Dirichlet(alpha, K)'")
    if len(model.lines) > MOST_STATEMENTS:
        raise InputError(f"the model has more than {MOST_STATEMENTS} statements")
    return model


def _parser(code: str, source: str, number: int, build: Collecting) -> Parser:
    parser = Parser(code, source, number, build)
    parser.ranges = True
    del parser.constants["pi"]
    return parser


def _statement(parser: Parser, model: Source) -> None:
    start, keyword = parser.next, parser.tokens[1].kind == "name" and parser.tokens[1].text.lower() != "in"
    if keyword and parser.accept("derive"):
        if model.question:
            raise InputError("a model has one 'derive' line at most", parser.place(start))
        model.question = _question(parser)
    elif keyword and parser.accept("values"):
        parser.expect("of")
        place, name = parser.place(), parser.name()
        parser.expect("are")
        model.value_names[name] = (parser.name(), place)
    elif keyword and (hint := suggestion(start.text, ("derive", "values"))):
        raise InputError(f"unknown keyword '{start.text}'{hint}", parser.place(start))
    else:
        model.lines.append(_line(parser))
    parser.finish()


def _question(parser: Parser) -> Question:
    place, kind = parser.place(), parser.name().lower()
    if kind not in QUESTIONS:
        hint = suggestion(kind, QUESTIONS) or f"; use one of {', '.join(QUESTIONS)}"
        raise InputError(f"unknown question '{kind}'{hint}", place)
    target = limit = None
    if parser.accept("of"):
        place, target = parser.place(), parser.name()
    if parser.accept("as"):
        limit = parser.name()
        parser.expect("->")
        point = parser.place()
        if parser.sum() != INFINITY:
            raise Unsupported("a model's limit can only be taken at oo", point)
    return Question(kind, target, limit, place)


def _line(parser: Parser) -> Line:
    start, entry = parser.next, parser.atom()
    if not isinstance(entry, Var):
        raise InputError("a statement starts with the name that it defines", parser.place(start))
    if parser.accept("in"):
        family, arguments = "given", _range(parser)
    else:
        parser.expect("~")
        family, arguments = distribution(parser)
    loops: list[Loop] = []
    while parser.accept("for") or (loops and parser.accept(",")):
        if len(loops) == MOST_LOOPS:
            raise InputError(f"a statement has at most {MOST_LOOPS} loops", parser.place())
        index = Var(parser.name())
        parser.expect("in")
        loops.append(Loop(index, *_range(parser)))
    if parser.next.kind == "name" and not loops:
        raise parser.unexpected("'for' or the end")
    return Line(entry, family, arguments, tuple(loops), parser)


def _range(parser: Parser) -> tuple[Term, ...]:
    low = parser.sum()
    parser.expect("..")
    return low, parser.sum()


def distribution(parser: Parser) -> tuple[str, tuple[Term, ...]]:
    """`Family(arguments)`."""
    place, name = parser.place(), parser.name()
    if name.lower() not in _FAMILIES:
        known = f"; the distributions are {', '.join(_ARITIES)}"
        hint = known if name.lower() in _BEYOND.split() else suggestion(name, _ARITIES) or known
        raise InputError(f"unknown distribution '{name}'{hint}", place)
    family = _FAMILIES[name.lower()]
    parser.expect("(")
    if parser.next.text == "[":
        raise InputError(
            "a model has no lists: write a vector as a[1..3], and give its numbers as data", parser.place()
        )
    arguments = tuple(parser.listed(parser.sum, ")"))
    if len(arguments) not in _ARITIES[family]:
        wanted = " or ".join(map(str, _ARITIES[family]))
        raise InputError(f"{family} takes {wanted} argument(s), not {len(arguments)}", place)
    return family, arguments
