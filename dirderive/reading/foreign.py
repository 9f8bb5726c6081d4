"""Models in BUGS, JAGS or Stan: recognising one, and spelling its first statement our way."""

import re

from dirderive.errors import InputError, Place

# Each distribution there, as ours with a place for each argument.
_BUGS = {
    "dcat": "Categorical({0})",
    "ddirch": "Dirichlet({0})",
    "ddirich": "Dirichlet({0})",
    "dbern": "Bernoulli({0})",
    "dbeta": "Beta({0}, {1})",
    "dbin": "Binomial({1}, {0})",
    "dmulti": "Multinomial({1}, {0})",
    "dnegbin": "NegativeBinomial({1}, {0})",
    "dpois": "Poisson({0})",
    "dexp": "Exponential({0})",
    "dgamma": "Gamma({0}, {1})",
    "dpar": "Pareto({1}, {0})",
    "dnorm": "Normal({0}, precision={1})",
    "dmnorm": "MvNormal({0}, precision={1})",
}
_STAN = {
    "categorical": "Categorical({0})",
    "dirichlet": "Dirichlet({0})",
    "bernoulli": "Bernoulli({0})",
    "beta": "Beta({0}, {1})",
    "binomial": "Binomial({0}, {1})",
    "poisson": "Poisson({0})",
    "exponential": "Exponential({0})",
    "gamma": "Gamma({0}, {1})",
    "inv_gamma": "InverseGamma({0}, {1})",
    "pareto": "Pareto({0}, {1})",
    "normal": "Normal({0}, sd={1})",
    "multi_normal": "MvNormal({0}, cov={1})",
    "wishart": "Wishart({0}, {1})",
    "inv_wishart": "InverseWishart({0}, {1})",
}
_SIGN_OF_BUGS = re.compile(rf"~\s*(?:{'|'.join(_BUGS)}|dunif|dwish|dt)\s*\(")
_SIGN_OF_STAN = re.compile(r"^\s*(?:data|parameters|model)\s*\{|~\s*[a-z_]+\s*\(.*\)\s*;", re.MULTILINE)
_PIECE = re.compile(
    r"for\s*\(\s*(?P<index>\w+)\s+in\s+(?P<low>[^:()]+):(?P<high>[^:()]+)\)\s*(?P<brace>\{)?"
    r"|(?P<entry>\b[\w.]+\s*(?:\[[^~;{}\n]*\])?)\s*~\s*(?P<family>\w+)\s*\((?P<arguments>[^;{}\n]*)\)"
    r"|[{}]"
)
_LONGEST = 20_000  # characters that are searched


def refuse_other_languages(text: str, source: str) -> None:
    """Raise an error that says so, if the text is in one of these languages."""
    code = re.sub(r"(#|//).*", "", text[:_LONGEST])
    if _SIGN_OF_BUGS.search(code):
        language, families = "BUGS or JAGS", _BUGS
    elif _SIGN_OF_STAN.search(code):
        language, families = "Stan", _STAN
    else:
        return
    cause = f"this looks like {language}; dirderive has one line for each variable, with its loops at the end"
    number, spelled = _first_statement(code, families)
    place = Place(source, number, 1, text.split("\n")[number - 1])
    raise InputError(f"{cause}. Write this line as '{spelled}'" if spelled else cause, place) from None


def _first_statement(code: str, families: dict[str, str]) -> tuple[int, str]:
    """Its line's number, and our spelling if there is one."""
    blocks: list[list[str]] = [[]]  # the loops that each open brace belongs to
    pending: list[str] = []
    for piece in _PIECE.finditer(code):
        if piece["family"]:
            loops = [loop for block in (*blocks, pending) for loop in block]
            return code.count("\n", 0, piece.start()) + 1, _spelled(piece, loops, families)
        if piece["index"]:
            pending.append(f"{piece['index']} in {piece['low'].strip()}..{piece['high'].strip()}")
        if piece["brace"] or piece[0] == "{":
            blocks, pending = [*blocks, pending], []
        elif piece[0] == "}":
            blocks, pending = blocks[:-1], []
    return 1, ""


def _spelled(statement: re.Match[str], loops: list[str], families: dict[str, str]) -> str:
    arguments = [_without_slices(part) for part in _at_top_commas(statement["arguments"])]
    form = families.get(statement["family"], "")
    if not form or form.count("{") != len(arguments):
        return ""
    if form.startswith("Dirichlet"):
        size = re.search(r"1:(\w+)", statement[0])
        arguments = [f"{arguments[0]}[1..{size[1] if size else 'K'}]"] if arguments[0].isidentifier() else ["alpha, K"]
    line = f"{_without_slices(statement['entry'])} ~ {form.format(*arguments)}"
    return f"{line} for {', '.join(loops)}" if loops else line


def _at_top_commas(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[(") - (character in "])")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _without_slices(text: str) -> str:
    """theta[d, 1:K] and theta[d, ] are theta[d], as a random vector has no range here."""
    text = re.sub(r"(,\s*(\w+:\w+)?\s*)+\]", "]", text)
    return re.sub(r"\[\s*(\w+:\w+)?\s*\]", "", text).strip()
