"""The right side of a statement, `Family(arguments)`."""

from functools import cache

from dirderive.errors import InputError, Place, suggestion
from dirderive.families import domains, families, find_family
from dirderive.families.family import Family
from dirderive.reading.formula import Parser
from dirderive.terms.nodes import ONE, Term
from dirderive.terms.typed import collected

# These are real distributions, so the nearest name of ours would be no help.
_BEYOND = frozenset("uniform laplace lognormal cauchy studentt weibull halfnormal normalgamma".split())


@cache
def _drawn_families() -> dict[str, Family]:
    """By each of their names, in lower case."""
    drawn = (family for family in families() if family.is_drawn)
    return {name.lower(): family for family in drawn for name in (family.name, *family.aliases)}


def read_distribution(parser: Parser) -> tuple[Family, tuple[Term, ...], str]:
    """The family, its arguments, and the keyword of the last one if that is not the parameter's own name."""
    place, family = parser.place(), _family(parser)
    parser.expect("(")
    keywords: list[tuple[str, Place]] = []

    def argument() -> Term:
        has_keyword = parser.next.kind == "name" and parser.tokens[parser.position + 1].text == "="
        keywords.append((parser.next.text.lower() if has_keyword else "", parser.place()))
        parser.position += 2 if has_keyword else 0
        if parser.next.text == "[":
            raise InputError(
                "a model has no lists: write a vector as a[1..3], and give its numbers as data", parser.place()
            )
        return parser.sum()

    arguments = tuple(parser.listed(argument, ")"))
    _check_count(family, len(arguments), place)
    for parameter, (keyword, where) in zip(family.parameters, keywords, strict=False):
        allowed = [parameter.name, *(family.spellings if parameter is family.parameters[-1] else ())]
        if keyword and keyword not in allowed:
            raise InputError(f"this argument of {family.name} is {' or '.join(allowed)}, not '{keyword}'", where)
    keyword, where = keywords[-1]
    if family.needs_keyword and not keyword and collected(arguments[-1]) != ONE:
        raise InputError(_ambiguity(family, collected(arguments[-1])), where)
    return family, arguments, keyword if keyword in family.spellings else ""


def _family(parser: Parser) -> Family:
    place, name = parser.place(), parser.name()
    family = find_family(name) or _drawn_families().get(name.lower())
    if family and family.is_drawn:
        return family
    names = sorted({family.name for family in _drawn_families().values()})
    known = f"; the distributions are {', '.join(names)}"
    hint = known if name.lower() in _BEYOND else suggestion(name, names) or known
    raise InputError(f"unknown distribution '{name}'{hint}", place)


def takes_a_size(family: Family) -> bool:
    """Whether one weight and a size may stand for the vector of weights."""
    return family.parameters[-1].domain is domains.WEIGHTS


def _check_count(family: Family, count: int, place: Place) -> None:
    counts = [len(family.parameters)]
    if takes_a_size(family):
        counts.append(counts[0] + 1)
    if count not in counts:
        raise InputError(f"{family.name} takes {' or '.join(map(str, counts))} argument(s), not {count}", place)


def _ambiguity(family: Family, argument: Term) -> str:
    *first, last = (f"{keyword}={argument}" for keyword in (family.parameters[-1].name, *family.spellings))
    return (
        f"books and programs differ on what the last argument of {family.name} means; "
        f"write {', '.join(first)} or {last}"
    )
