"""From tokens as typed to tokens that mean something: no spacing, sizes, colours or idle braces.

A word, as in \\text{where} or \\mathrm{Dir}, becomes one token that starts with @.
"""

from dirderive.reading.latex.tokens import Token, Unread, argument, text_at

ROW, GAP, COLUMN, ASIDE, ASIDE_END, BOLD = "\\\\", r"\quad", "&", "<aside>", "</aside>", r"\bold"
MOST_DEPTH = 60


def _commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


_IDLE = _commands(
    ", ; : ! > displaystyle textstyle scriptstyle nonumber notag limits nolimits relax small footnotesize large Large "
    "normalsize scriptsize tiny LARGE huge middle big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr biggr Biggr bigm "
    "Bigm thinspace enspace allowbreak displaybreak qed qedhere blacksquare square hfill strut mathstrut it cal"
) | {"\\ ", "\\\n", "~", "$"}
_DROPPED_WITH_ARGUMENT = _commands("label color phantom hphantom vphantom vspace require")
_TRANSPARENT = _commands(
    "boxed cancel bcancel xcancel smash ensuremath mathop mathrel mathbin lefteqn mathclap substack"
)
_LAST_ARGUMENT = _commands("textcolor cancelto colorbox")
_WORDS = _commands(
    "text textrm textit textbf mbox hbox mathrm operatorname mathit mathsf mathtt textnormal mathbb mathbbm"
)
_BOLD = _commands("mathbf boldsymbol bm vec pmb bold overrightarrow")
ACCENTS = _commands("hat widehat bar tilde widetilde dot check mathcal mathscr mathfrak")
_ARITIES = {"^": 1, "_": 1, r"\frac": 2, r"\binom": 2, r"\sqrt": 1, r"\overline": 1, r"\underline": 1}
_CALLED = _commands("Gamma log exp sin cos psi Psi")
_SYNONYMS = {
    "\\" + old: new
    for new, olds in {
        r"\frac": "dfrac tfrac cfrac",
        r"\binom": "dbinom tbinom",
        r"\dots": "cdots ldots dotsb dotsc dotsm dotsi dotso",
        "*": "cdot times ast centerdot cdotp bullet",
        "/": "div",
        "|": "mid vert lvert rvert",
        r"\to": "rightarrow longrightarrow",
        r"\ne": "neq",
        r"\le": "leq leqq leqslant",
        r"\ge": "geq geqq geqslant",
        "<": "lt",
        ">": "gt",
        "[": "lbrack",
        "]": "rbrack",
        r"\{": "lbrace",
        r"\}": "rbrace",
        r"\log": "ln",
        r"\Gamma": "varGamma",
        r"\equiv": "triangleq coloneqq doteq defeq",
        r"\neg": "lnot setminus backslash smallsetminus",
        ROW: "newline cr",
        GAP: "qquad",
        "'": "prime",
        "d": "dd diff dif rd ud",
        "B": "Beta",
    }.items()
    for old in olds.split()
}
_ALIGNMENTS = """equation align aligned alignat alignedat flalign eqnarray gather gathered multline split displaymath
array IEEEeqnarray"""
_FUNCTION_WORDS = {"log": r"\log", "ln": r"\log", "exp": r"\exp", "sin": r"\sin", "cos": r"\cos"}


def clean(tokens: list[Token], depth: int = 0) -> list[Token]:
    if depth > MOST_DEPTH:
        raise Unread(f"the formula is nested more than {MOST_DEPTH} deep")
    return _Cleaner(tokens, depth).run()


class _Cleaner:
    def __init__(self, tokens: list[Token], depth: int) -> None:
        self.tokens, self.depth, self.position = tokens, depth, 0
        self.result: list[Token] = []

    @property
    def next(self) -> str:
        return text_at(self.tokens, self.position)

    def skip(self, *texts: str) -> bool:
        found = self.next in texts
        self.position += found
        return found

    def raw(self, fences: str = "{}") -> list[Token]:
        start = self.position
        found, self.position = argument(self.tokens, start, fences)
        if self.position == start + 1 and found[0].text in _WORDS | _BOLD | ACCENTS | {r"\frac"}:  # as in x_\text{new}
            for _ in range(1 + (found[0].text == r"\frac")):
                self.raw()
            return self.tokens[start : self.position]
        return found

    def cleaned(self) -> list[Token]:
        return clean(self.raw(), self.depth + 1)

    def emit(self, text: str, like: Token) -> None:
        self.result.append(Token(text, like.start, max(like.end, self.tokens[self.position - 1].end)))

    def braced(self, inner: list[Token], like: Token, fences: tuple[str, str] = ("{", "}")) -> None:
        self.result += [like._replace(text=fences[0]), *inner, self.tokens[self.position - 1]._replace(text=fences[1])]

    def run(self) -> list[Token]:
        while self.position < len(self.tokens):
            token = self.tokens[self.position]
            self.position += 1
            self._read(token._replace(text=_SYNONYMS[token.text]) if token.text in _SYNONYMS else token)
        return self.result

    def _read(self, token: Token) -> None:
        text = token.text
        if text in _IDLE or text == text_at(self.result, len(self.result) - 1) == r"\dots":
            return
        if text in (r"\left", r"\right"):
            self.skip(".")
        elif text in _DROPPED_WITH_ARGUMENT or text == r"\hspace":
            self.skip("*")
            self.raw()
            self.result += [token._replace(text=GAP)] * (text == r"\hspace")
        elif text in _TRANSPARENT or text in _LAST_ARGUMENT:
            if text in _LAST_ARGUMENT:
                self.raw()
            self._spliced(self.cleaned(), token)
        elif text in (r"\underbrace", r"\overbrace"):
            inner = self.cleaned()
            if self.skip("_", "^"):
                self.raw()
            self._spliced(inner, token)
        elif text in (r"\overset", r"\underset", r"\stackrel", r"\xrightarrow"):
            self._annotated(token)
        elif text in (r"\tag", r"\intertext"):
            self.skip("*")
            self.result += [token._replace(text=ROW)] * (text == r"\intertext")
            self._asides(self.raw(), token)
        elif text in (r"\begin", r"\end"):
            self._environment(token)
        elif text == ROW:
            self.skip("*")
            if self.next == "[" and any(t.text in "ptemx" for t in argument(self.tokens, self.position, "[]")[0][-1:]):
                self.raw("[]")
            self.result.append(token)
        else:
            self._symbol(token)

    def _symbol(self, token: Token) -> None:
        text = token.text
        if text in _WORDS:
            self.skip("*")
            self._word(self.raw(), token)
        elif text == r"\rm":
            start = self.position
            while self.next.isalpha():
                self.position += 1
            self._word(self.tokens[start : self.position], token)
        elif text in _BOLD or text in ACCENTS or text == r"\bf":
            inner = self.cleaned() if text != r"\bf" else []
            self.result += [token._replace(text=text.replace("wide", "") if text in ACCENTS else BOLD), *inner]
        elif text in _ARITIES:
            self.result.append(token)
            if text == r"\sqrt" and self.next == "[":
                self.braced(clean(self.raw("[]"), self.depth + 1), token, ("[", "]"))
            for _ in range(_ARITIES[text]):
                self.braced(self.cleaned(), token)
        elif text == "{":
            self.position -= 1
            self._group(self.cleaned(), token)
        elif text == r"\not" and self.skip("="):
            self.emit(r"\ne", token)
        elif text == ":" and self.skip("="):
            self.emit(r"\equiv", token)
        else:
            self.result.append(token)

    def _group(self, inner: list[Token], token: Token) -> None:
        """Braces are invisible, so they group nothing, except around \\choose or \\over or after a function's name."""
        depth = 0
        for place, part in enumerate(inner):
            depth += (part.text == "{") - (part.text == "}")
            if not depth and part.text in (r"\choose", r"\over"):
                self.result.append(token._replace(text=r"\binom" if part.text == r"\choose" else r"\frac"))
                self.braced(inner[:place], token)
                self.braced(inner[place + 1 :], token)
                return
        if text_at(self.result, len(self.result) - 1) in _CALLED and inner and inner[0].text not in ("(", "[", r"\{"):
            self.braced(inner, token, ("(", ")"))
        elif not inner and self.next == "_":
            self.result.append(token._replace(text=r"\prescript"))
        else:
            self._spliced(inner, token)

    def _spliced(self, inner: list[Token], token: Token) -> None:
        """A script after several symbols belongs to them all, as in {x_i}^2 or {a + b}^2."""
        if (
            self.next in ("^", "!")
            and any(part.text in ("+", "-", "^") for part in inner)
            and inner[0].text not in ("(", r"\sum", r"\prod")
        ):
            self.braced(inner, token, ("(", ")"))
        else:
            self.result += inner

    def _word(self, inner: list[Token], token: Token) -> None:
        texts = [part.text for part in inner if part.text not in _IDLE or part.text == "$"]
        word = "".join(texts)
        if (
            "$" not in texts
            and any(text[0] == "\\" or text in "_^" for text in texts)
            and token.text.startswith(r"\math")
        ):
            self.result += clean(inner, self.depth + 1)
        elif len(word) == 1 and word.isascii() and token.text not in (r"\mathbb", r"\mathbbm"):
            self.emit(word, token)
        elif word:
            self.emit(_FUNCTION_WORDS.get(word) or "@" + (word.partition("$")[0] or "…"), token)
            self._asides(inner, token)

    def _asides(self, inner: list[Token], token: Token) -> None:
        """The mathematics between dollar signs in a piece of text."""
        dollars = [place for place, part in enumerate(inner) if part.text == "$"]
        for start, end in zip(dollars[::2], dollars[1::2], strict=False):
            self.braced(clean(inner[start + 1 : end], self.depth + 1), token, (ASIDE, ASIDE_END))

    def _annotated(self, token: Token) -> None:
        """A relation with a note on it. The note follows it, as an aside."""
        notes = [clean(self.raw("[]"), self.depth + 1)] if self.next == "[" else []
        notes += [self.cleaned()] if self.next == "{" or token.text != r"\xrightarrow" else []
        base = [token._replace(text=r"\to")] if token.text == r"\xrightarrow" else self.cleaned()
        if [part.text for part in base] == ["="] and any(
            part.text in ("@def", r"\triangle", r"\Delta") for part in notes[0]
        ):
            base = [token._replace(text=r"\equiv")]
        elif text_at(base, 0) not in ("=", r"\to", r"\propto", r"\approx", r"\sim", r"\le", r"\ge"):
            self.emit(token.text, token)  # a stacked symbol, which the parser will refuse
        self.result += base
        for note in notes:
            self.braced(note, token, (ASIDE, ASIDE_END))

    def _environment(self, token: Token) -> None:
        name = "".join(part.text for part in self.raw()).rstrip("*")
        if name not in _ALIGNMENTS.split() or (
            name == "array"
            and token.text == r"\begin"
            and text_at(self.result, len(self.result) - 1) in ("(", "[", r"\{")
        ):
            self.emit(f"{token.text}{{{name}}}", token)
        elif token.text == r"\begin":
            if self.next == "[" and name in ("aligned", "array") and text_at(self.tokens, self.position + 2) == "]":
                self.raw("[]")
            if name in ("alignat", "alignedat", "array", "IEEEeqnarray"):
                self.raw()
        elif name == "array" and any(part.text == r"\begin{array}" for part in self.result):
            self.emit(r"\end{array}", token)
