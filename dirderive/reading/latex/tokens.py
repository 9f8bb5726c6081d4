"""LaTeX's tokens, with the user's macros expanded."""

import re
from typing import NamedTuple

from dirderive.reading.tokens import LOOKALIKES, spelled

MOST_MACRO_DEPTH, MOST_TOKENS = 30, 20_000
_TOKEN = re.compile(
    r"%[^\n]*|(?:\\cdot\s*){2}\\cdot(?![a-z])|\\[A-Za-z]+|\\.|\.\.\.|&(?:amp|lt|gt);|<br ?/?>|\S", re.DOTALL
)
_DEFINITION = re.compile(r"\\(?:(?:re)?newcommand|providecommand|g?def|DeclareMathOperator)(?![A-Za-z])")
_LOOKALIKES = LOOKALIKES | {ord("×"): ord("×"), ord("、"): ord(","), ord("。"): ord("."), ord("¥"): ord("\\")}
_SYMBOLS = dict(
    zip(
        "× ∝ → ∞ ∑ ∏ ∫ ≠ ≤ ≥ ≈ ∼ ∈ … ... ⋯ ¬ ∣ ∵ √ &amp; &lt; &gt;".split(),
        r"\times \propto \to \infty \sum \prod \int \ne \le \ge \approx \sim \in \dots \dots \dots \neg | \because"
        r" \sqrt & < >".split(),
        strict=True,
    )
)


class Token(NamedTuple):
    text: str
    start: int
    end: int


class Unread(Exception):
    """The notation is not one that the reader knows."""


class Macro(NamedTuple):
    arity: int
    default: list[Token] | None
    body: list[Token]


def tokenize(text: str, start: int, end: int, markdown: bool) -> list[Token]:
    piece = text[start:end].translate(_LOOKALIKES)
    if markdown:  # undo the escapes that kept Markdown's hands off; each replacement keeps the length
        piece = re.sub(r"(?:(?<=\\left)|(?<=\\right))\\\\(?=[{}])", r" \\", piece)
        piece = re.sub(r"\\{3,4}(?![A-Za-z]{2})|\\\\", lambda m: "\\\\".ljust(len(m[0])), piece)
        piece = re.sub(r"(?<!\\)\\([_*^])", r" \1", piece)
        if not re.search(r"(?<!\\)\\[A-Za-z]", piece):
            piece = re.sub(r"\\\\(?=[A-Za-z]{2}|[{},;!])", r" \\", piece)
    found = []
    for match in _TOKEN.finditer(piece):
        word = r"\dots" if match[0].count(r"\cdot") == 3 and match[0][0] != "%" else _SYMBOLS.get(match[0], match[0])
        if len(word) == 1 and not word.isascii() and (name := spelled(word)).isascii() and len(name) > 1:
            word = "\\" + name
        if word[0] != "%" and not word.startswith("<br"):
            found.append(Token(word, start + match.start(), start + match.end()))
    return found


def argument(tokens: list[Token], position: int, fences: str = "{}") -> tuple[list[Token], int]:
    """The group that starts here, without its fences, or else one token; and the position after it."""
    if position >= len(tokens):
        raise Unread("an argument is missing")
    if tokens[position].text != fences[0]:
        return [tokens[position]], position + 1
    depth = 0
    for end in range(position, len(tokens)):
        depth += (tokens[end].text == fences[0]) - (tokens[end].text == fences[1])
        if not depth:
            return tokens[position + 1 : end], end + 1
    raise Unread(f"a {fences[0]} is never closed")


def text_at(tokens: list[Token], position: int) -> str:
    return tokens[position].text if 0 <= position < len(tokens) else ""


def _definition(tokens: list[Token], position: int) -> tuple[str, Macro, int]:
    """The macro that is defined here, and the position after its definition."""
    command = tokens[position].text
    name, position = argument(tokens, position + 1 + (text_at(tokens, position + 1) == "*"))
    count, default = 0, None
    while text_at(tokens, position) == "#":
        count, position = count + 1, position + 2
    if text_at(tokens, position) == "[":
        digits, position = argument(tokens, position, "[]")
        count = int(digits[0].text) if digits and digits[0].text in "123456789" else 0
    if text_at(tokens, position) == "[":
        default, position = argument(tokens, position, "[]")
    body, position = argument(tokens, position)
    if command == r"\DeclareMathOperator":
        body = [Token(r"\operatorname", 0, 0), Token("{", 0, 0), *body, Token("}", 0, 0)]
    return text_at(name, 0), Macro(count, default, body), position


def definitions(text: str) -> list[tuple[int, str, Macro]]:
    """Each macro of a text, with the offset at which it is defined."""
    found = []
    for match in _DEFINITION.finditer(text):
        for reach in (200, 3000):
            try:
                tokens = tokenize(text, match.start(), match.start() + reach, False)
                found.append((match.start(), *_definition(tokens, 0)[:2]))
                break
            except Unread:
                continue
    return found


def expand(tokens: list[Token], macros: dict[str, Macro], depth: int = 0) -> list[Token]:
    """What a macro puts in stands, for messages, at the place where the macro was used."""
    result: list[Token] = []
    position = 0
    while position < len(tokens):
        token, position = tokens[position], position + 1
        if token.text[0] == "\\" and _DEFINITION.fullmatch(token.text):
            position = _definition(tokens, position - 1)[2]
        elif macro := macros.get(token.text):
            if depth >= MOST_MACRO_DEPTH:
                raise Unread(f"the macro {token.text} is nested more than {MOST_MACRO_DEPTH} deep")
            arguments = []
            if macro.default is not None:
                given, position = (
                    argument(tokens, position, "[]") if text_at(tokens, position) == "[" else (macro.default, position)
                )
                arguments.append(given)
            while len(arguments) < macro.arity:
                given, position = argument(tokens, position)
                arguments.append(given)
            body = _filled(macro.body, arguments, token.start, tokens[position - 1].end)
            if len(body) > MOST_TOKENS:
                raise Unread(f"the formula has more than {MOST_TOKENS:,} symbols")
            if (
                body and macros.get(body[-1].text, Macro(0, None, [])).arity
            ):  # an alias takes its arguments from outside
                tokens, position, depth = [*body, *tokens[position:]], 0, depth + 1
            else:
                result += expand(body, macros, depth + 1) or [token._replace(text=r"\relax")]
        else:
            result.append(token)
        if len(result) > MOST_TOKENS:
            raise Unread(f"the formula has more than {MOST_TOKENS:,} symbols")
    return result


def _filled(body: list[Token], arguments: list[list[Token]], start: int, end: int) -> list[Token]:
    texts: list[str] = []
    for token in body:
        if texts[-1:] == ["#"] and token.text in "123456789"[: len(arguments)]:
            texts[-1:] = [part.text for part in arguments[int(token.text) - 1]]
        else:
            texts.append(token.text)
    return [Token(text, start, end) for text in texts]
