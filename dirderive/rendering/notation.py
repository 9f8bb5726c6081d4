"""How names are set, and the order in which a textbook writes the parts of a sum."""

import re
from collections.abc import Mapping

from dirderive.errors import InputError, suggestion
from dirderive.kernel.script import Script, Style
from dirderive.reading.tokens import spelled
from dirderive.rendering.boxes import TIGHT_COMMA, Box, fenced, join, plain, scripted
from dirderive.terms.build import is_indicator
from dirderive.terms.nodes import ONE, Rational, Term, Var, powers

_LETTERS = """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi rho sigma
tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega ell"""
GREEK = dict(zip(_LETTERS.split(), "αβγδϵεζηθϑικλμνξπρστυφφχψωΓΔΘΛΞΠΣΥΦΨΩℓ", strict=True))
_NAME = re.compile(
    r"(?P<stem>[A-Za-z]+)(?:(?P<digits>\d+)|_(?P<below>[A-Za-z0-9+*-]+(?:_[A-Za-z0-9]+)*))?(?P<primes>'*)#?"
)
_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", " ": r"\ ", **{c: "\\" + c for c in "_#$%&{}"}}
_RAISED_MARKS = {"reduced": Box("-", "−", 0.8), "restored": Box("+", "+", 0.8), "removed": Box("*", "*", 0.5)}


def _word(word: str) -> Box:
    if word in GREEK:
        return Box("\\" + word, GREEK[word], 0.8 if word[0].isupper() else 0.64)
    if len(word) == 1 or word.isdigit():
        return plain(word)
    # Any other name, however odd a SymPy symbol's may be, is set as text and can't act as a command.
    safe = "".join(_ESCAPES.get(c, c if c.isascii() and (c.isalnum() or c in "+-.,()") else "?") for c in word)
    return Box(rf"\mathit{{{safe}}}", word, plain(word).width)


def _gaussian_names(script: Script) -> set[str]:
    """The names around real-valued variables. A sum of them stays as it was derived, with the prior's part first."""
    model = script.model
    if model is None:
        return set()
    lines = [line for line in model.statements if line.family.support.name in ("real", "definite")]
    lines += [prior for line in lines for source in model.sources(line) for prior in model.group_of(source.name)]
    entries = (entry for line in lines for entry in (line.value, *line.reads[1:]))
    continuous = (
        entry for entry in entries if entry.name not in model.lines or not model.lines[entry.name][0].is_discrete
    )
    keys = {
        entry.key for entry in continuous if entry.name in model.lines or model.inputs.get(entry.key, "size") != "size"
    }
    for name, body, _ in script.definitions:
        if body.free & keys:
            keys.add(name.key)
    return keys


class Notation:
    """`names` maps a name to another in the same spelling; `n[]` is the array n, where there is also a scalar."""

    def __init__(
        self,
        script: Script | None = None,
        names: Mapping[str, str] | None = None,
        styles: Mapping[str, Style] | None = None,
        is_part: bool = False,
    ) -> None:
        self.model = script.model if script else None
        self.styles = script.styles if script else styles or {}
        self.derived = {d.name.key: d.words for d in script.definitions} if script and script.model else {}
        terms = [t for c in script.chains for t in (c.head, *(s.term for s in c.steps))] if script else []
        self.keys = frozenset().union(
            *(term.free for term in terms), *(d.name.free | d.body.free for d in (script.definitions if script else ()))
        )
        if self.model:
            self.keys |= self.model.names | {prior.cell.key for prior in self.model.priors.values()}
        self._gaussian = _gaussian_names(script) if script else set()
        if names and is_part:  # it need not have all the names of the whole
            names = {old: new for old, new in names.items() if {spelled(old), spelled(old) + "[]"} & self.keys}
        self.names = self._renaming(names) if names else {}

    @property
    def is_in_logarithms(self) -> bool:
        """Whether the page is mostly long sums of logarithms, as a variational one is."""
        return bool(self.model and self.model.factors)

    def is_a_large_factor(self, base: Term) -> bool:
        is_a_mean = isinstance(base, Var) and base.name in self.styles and bool(self.styles[base.name].expected)
        return is_a_mean or base.head in ("log", "loggamma", "sum", "q-mean")

    def _renaming(self, names: Mapping[str, str]) -> dict[str, str]:
        keys = {key for key in self.keys if key.removesuffix("[]") not in self.styles}
        keys -= {key[:-2] for key in keys if key.endswith("[]") and self.model and key[:-2] not in self.model.inputs}
        chosen: dict[str, str] = {}
        for old, new in names.items():
            key, shown = spelled(old.strip()), spelled(re.sub(r"[\\{}\s]|\[\]", "", new))
            if key not in keys and key + "[]" not in keys:
                raise InputError(f"there is no name '{old}' to set{suggestion(key, keys)}")
            if not _NAME.fullmatch(shown):
                raise InputError(f"'{new}' is not a name such as N, alpha_0 or K_+")
            chosen[key if key in keys else key + "[]"] = shown
        for key, shown in chosen.items():
            if any(
                k != key and chosen.get(k, k.removesuffix("[]")) == shown and k.endswith("]") == key.endswith("]")
                for k in keys
            ):
                raise InputError(f"two different things would both be printed as {shown}")
        if self.model:  # a vector as a whole is printed like its entries
            chosen |= {
                key[:-2]: new for key, new in chosen.items() if key[:-2] in {*self.model.priors, *self.model.arrays}
            }
        return chosen

    def name(self, name: str, index: list[Box], bold: bool = False) -> Box:
        style = self.styles.get(name, Style(name))
        array = bool(index) or style.total
        shown = self.names.get(style.base + "[]" * array, style.base)
        match = _NAME.fullmatch(spelled(shown))
        if match and shown == name and (match["below"] or match["digits"]) and self._looks_like_entry(match):
            match = None
        stem = _word(match["stem"] if match else shown)
        own = (match["digits"] or match["below"] or "") if match else ""
        if style.tex and shown == name:
            stem, own, match = Box(f"{{{style.tex}}}", name, 0.7 * min(len(name), 4)), "", None
        if bold:
            stem = stem._replace(
                tex=rf"\{'boldsymbol' if stem.tex[0] == chr(92) else 'mathbf'}{{{stem.tex}}}", width=stem.width * 1.15
            )
        if style.bar:
            stem = stem._replace(tex=rf"\bar{{{stem.tex}}}", text=stem.text + "\u0304")
        if style.tilde:
            stem = stem._replace(tex=rf"\tilde{{{stem.tex}}}", text=stem.text + "\u0303")
        if primes := len(match["primes"]) if match else 0:
            stem += Box("'" * primes, "′" * primes, 0.3 * primes)
        if style.change:
            stem, index = Box(r"\Delta", "Δ", 0.85) + stem, index[:-1]
        below = [*map(_word, own.split("_") if own else ()), *([plain("n")] if style.updated else []), *index]
        if style.total:
            below.append(Box(r"\cdot", "·", 0.3))
        above = next((mark for flag, mark in _RAISED_MARKS.items() if getattr(style, flag)), None)
        if style.owner:
            stem, above = stem._replace(tex=f"{{{stem.tex}}}") if primes else stem, fenced(self.name(style.owner, []))
        return scripted(stem, join(TIGHT_COMMA, below) if below else None, above)

    def _looks_like_entry(self, name: re.Match[str]) -> bool:
        """Whether p_1 or n_k, set with a subscript, could be taken for an entry of an array."""
        return (f"{name['stem']}[]" in self.keys and name["below"] != "+") or bool(
            self.model and name["below"] in self.model.names
        )

    def ordered(self, parts: Mapping[Term, Rational], in_argument: bool) -> list[tuple[Term, Rational]]:
        """A model's sums go: counts, sizes, what is taken off, hyperparameters, indicators. A user's stay."""
        items = list(parts.items())
        if self.model and not self.is_in_logarithms and not any(part.free & self._gaussian for part in parts):
            roles = {part: self._role(part) for part in parts}
            ranks = {"count": 0, "size": 1, "data": 4, "hyperparameter": 7, "indicator": 8}

            def rank(item: tuple[Term, Rational]) -> float:
                role, taken = roles[item[0]], item[1] < 0
                if role == "number" and taken:
                    return 2 if "size" in roles.values() else 9 if not {"indicator"} & {*roles.values()} else 7.5
                if role == "number":
                    return 5 if in_argument or min(parts.values()) < 0 else 9
                return 3 if taken and role == "count" else 6 if taken and role == "data" else ranks[role]

            items.sort(
                key=lambda item: 10 if item[0].head == "sum" and roles[item[0]] == "hyperparameter" else rank(item)
            )
        first = next((item for item in items if item[1] > 0 and item[0].head != "constant"), items[0])
        movable = items[0][1] < 0 and (len(items) == 2 or items[0][0] == ONE or self.is_in_logarithms)
        return [first, *(item for item in items if item is not first)] if movable else items

    def _role(self, part: Term) -> str:
        assert self.model
        if part == ONE or is_indicator(part):
            return "number" if part == ONE else "indicator"
        inputs = self.model.inputs
        bases = [base for base in powers(part)[1] if not is_indicator(base)]
        heads = [key for base in bases for key in ([base.key] if hasattr(base, "key") else base.free)]
        if any(inputs.get(key) == "hyperparameter" or (key in self.derived and not self.derived[key]) for key in heads):
            return "hyperparameter"
        if len(bases) < len(powers(part)[1]) and not self.model.draws:
            return "indicator"
        if len(bases) < len(powers(part)[1]) or any(key.removesuffix("[]") in self.model.arrays for key in heads):
            return "data"
        if all(inputs.get(key) == "size" for key in heads):
            return "size"
        words = [self.derived[key] for key in heads if key in self.derived]
        if any(w and w.key.startswith(("increment", "change")) for w in words):
            return "data"
        return "count" if words else "hyperparameter"
