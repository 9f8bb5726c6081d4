"""The public `Derivation`: a script, its verdict and its renderings."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from dirderive.checking.verdict import Verdict
from dirderive.errors import InputError, Refuted, suggestion
from dirderive.files import DETAILS, FORMATS, format_of, write_whole
from dirderive.kernel.chain import Chain, Detail
from dirderive.kernel.prose import say
from dirderive.kernel.script import Block, Script
from dirderive.steps import Step, Steps, Typeset
from dirderive.terms.build import ungroup
from dirderive.terms.conditions import condition_of
from dirderive.terms.nodes import Term
from dirderive.terms.spelling import spell, spell_condition

if TYPE_CHECKING:
    from dirderive.rendering.page import Page

JSON_VERSION = 1


@dataclass(frozen=True, repr=False, eq=False)
class Derivation(Typeset):
    """An immutable derivation. It is checked once, before any formula or number leaves it.

    If the check refutes it, `verdict` says why, and whatever would give a formula or a number raises `Refuted`.
    """

    _script: Script
    _symbols: Mapping[str, Any] = field(default_factory=dict)
    _whole: Derivation | None = None  # the derivation that this is a case of

    def __reduce__(self) -> tuple[Any, ...]:
        return Derivation, (self._script, self._symbols, self._whole)

    @cached_property
    def steps(self) -> Steps:
        """The steps that lead to `result`. Each case has its own."""
        script = self._script
        in_cases = {id(chain) for case in script.cases.values() for chain in case.chains} - {id(script.main)}
        chains = [chain for chain in script.chains if id(chain) not in in_cases and chain is not script.main]
        return Steps(self, [Step(self, chain, n) for chain in (*chains, script.main) for n in range(len(chain.steps))])

    @cached_property
    def result(self) -> Any:
        """The last expression, in SymPy."""
        return self._sympy(self._script.main, len(self._script.main.steps))

    @cached_property
    def cases(self) -> Mapping[str, Derivation]:
        """A derivation for each case, where the answer splits."""
        whole = self._whole or self
        return _Frozen({name: Derivation(case, self._symbols, whole) for name, case in self._script.cases.items()})

    @property
    def definitions(self) -> tuple[str, ...]:
        """The counts that `result` names, and the values of the data that they count, spelled as for `assume`."""
        from dirderive.symbolic.definitions import as_assumptions

        return as_assumptions(self._checked, self._array_names)

    @property
    def assumed(self) -> tuple[str, ...]:
        """The conditions that the rules needed beyond those declared, spelled as for `assume`."""
        return tuple(spell_condition(condition_of(fact)) for fact in self._checked.assumed)

    @cached_property
    def verdict(self) -> Verdict:
        """The numerical check of every formula. A case has the verdict of the whole derivation that it rests on."""
        from dirderive.checking.chains import check_script

        return self._whole.verdict if self._whole else check_script(self._script)

    @property
    def _checked(self) -> Script:
        """The script, for anything that gives a part of it to the user."""
        if self.verdict.status == "refuted":
            raise Refuted(f"the derivation is {self.verdict}")
        return self._script

    def value(self, data: Mapping[str, Any] | None = None) -> Any:
        """The result as a number: a `Fraction` where it is rational."""
        from dirderive.values.results import value

        return value(self._checked, self._data(data))

    def log_value(self, data: Mapping[str, Any] | None = None) -> float:
        """The logarithm of `value`, as a float that does not underflow.

        >>> from dirderive import derive
        >>> round(derive("beta-binomial", of="joint").log_value({"a": 1, "b": 1, "N": 2000, "x": [0, 1] * 1000}), 2)
        -1389.87
        """
        from dirderive.values.results import log_value

        return log_value(self._checked, self._data(data))

    def probabilities(self, data: Mapping[str, Any], at: Any) -> dict[Any, Any]:
        """The conditional of the entry `at`, from the derived formula."""
        from dirderive.values.results import probabilities

        return probabilities(self._checked, self._data(data), at)

    def plot(self, data: Mapping[str, Any] | None = None, ax: Any = None) -> Any:
        """Draw the finite value closing in on the limit, one curve a case. Returns matplotlib's axes."""
        from dirderive.plotting import plot_limits

        return plot_limits(self._checked, self._data(data), ax)

    def latex(self, **options: Any) -> str:
        """LaTeX to paste. It takes the options of `render`."""
        return str(self.render("latex", **options))

    def render(
        self,
        format: str = "latex",
        lang: str = "en",
        *,
        detail: str = "normal",
        highlight: bool = False,
        names: Mapping[str, str] | None = None,
    ) -> Any:
        """Text in a format, or for "pdf" bytes. `names` sets how names print: {"K": "K_+"}."""
        from dirderive.rendering import latex, markdown, text

        format = _choice("format", format, FORMATS)
        page = self._page(lang, detail, highlight, names)
        if format == "json":
            return (
                json.dumps(
                    {"format": "dirderive", "version": JSON_VERSION, **self._record(page, self.verdict)},
                    indent=2,
                    ensure_ascii=False,
                )
                + "\n"
            )
        if format == "html":
            from dirderive.rendering.html import html

            return html(page)
        if format == "pdf":
            from dirderive.rendering.pdf import compile_pdf

            return compile_pdf(latex.document(page))
        writers = {"latex": latex.fragment, "tex": latex.document, "text": text.text}
        return writers[format](page) if format in writers else markdown.markdown(page, format)

    def save(self, path: str | PathLike[str], format: str | None = None, lang: str = "en", **options: Any) -> None:
        """Write a file, in the format that its extension names."""
        write_whole(Path(path), self.render(format or format_of(Path(path)), lang, **options))

    def show(self, lang: str = "en", **options: Any) -> Any:
        """For a notebook: the derivation in another language, or with the other options of `render`."""
        from IPython.display import Markdown

        return Markdown(self.render("markdown", lang, **options))

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> Steps: ...
    def __getitem__(self, index: int | slice) -> Step | Steps:
        return self.steps[index]

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __repr__(self) -> str:
        if self.verdict.status == "refuted":
            return f"<Derivation, {self.verdict}>"
        return f"<Derivation of {self._spelled(self._script.main.term)}>"

    def _page(
        self,
        lang: str = "en",
        detail: str = "normal",
        highlight: bool = False,
        names: Mapping[str, str] | None = None,
        excerpt: Sequence[Block] | None = None,
    ) -> Page:
        from dirderive.rendering.page import Options, Page
        from dirderive.rendering.prose import LANGUAGES

        options = Options(
            _choice("language", lang, LANGUAGES),
            Detail[_choice("detail", detail, DETAILS).upper()],
            highlight,
            names or {},
        )
        verdict = say(f"verdict-{self.verdict.status}", reason=self.verdict.reason)
        return Page(self._checked, options, verdict, excerpt)

    @cached_property
    def _blank_page(self) -> Page:
        """For setting a single term or reason."""
        from dirderive.rendering.page import Options, Page

        return Page(self._checked, Options(), None, ())

    def _spelled(self, term: Term) -> str:
        return spell(ungroup(term), lambda node: self._blank_page.print(node).text)

    @cached_property
    def _array_names(self) -> dict[str, str]:
        from dirderive.symbolic.names import array_names_in

        renamed = array_names_in((self._whole or self)._script)
        return {name: new for name, new in renamed.items() if name + "[]" not in self._symbols}

    def _sympy(self, chain: Chain, line: int) -> Any:
        from dirderive.symbolic.export import Names
        from dirderive.symbolic.lines import line_to_sympy

        script = self._checked
        names = Names(self._symbols, self._array_names, script.styles, lambda node: self._blank_page.print(node))
        return line_to_sympy(script, chain, line, names)

    def _data(self, data: Any) -> dict[str, Any]:
        """The data under the names that the terms have. A key may be a name, or the SymPy symbol of that name."""
        from dirderive.reading.tokens import spelled

        if not isinstance(data, Mapping | None):
            raise InputError(f"data maps names to values; this is a {type(data).__name__}")
        own = {str(symbol): key.removesuffix("[]") for key, symbol in self._symbols.items()}
        own |= {new: f"{name}[]" for name, new in self._array_names.items()}
        return {own.get(str(name)) or spelled(str(name)): value for name, value in (data or {}).items()}

    def _record(self, page: Page, verdict: Verdict | None) -> dict[str, Any]:
        from dirderive.rendering.text import plain_words

        def formula(term: Term) -> dict[str, str]:
            return {"expr": self._spelled(term), "latex": page.print(term).tex}

        def record(step: Step) -> dict[str, Any]:
            reason = plain_words(page.reason([(step._before, step._step)], Detail.NORMAL))
            start = {"left": formula(step._before)} if step._place == 0 else {}
            return {**start, "rule": step.rule, "relation": step.relation, **formula(step._step.term), "reason": reason}

        script = self._script
        whole = (
            {}
            if verdict is None
            else {
                "title": script.title if isinstance(script.title, str) else plain_words(page.write(script.title)),
                "verdict": {"status": verdict.status, "reason": verdict.reason},
                "definitions": [{"name": spell(d.name), **formula(d.body)} for d in script.definitions],
            }
        )
        return {
            **whole,
            "steps": [record(step) for step in self.steps],
            "result": formula(script.main.term),
            "assumed": list(self.assumed),
            "where": [spell_condition(condition) for condition in script.main.where],
            "cases": {name: case._record(page, None) for name, case in self.cases.items()},
        }


class _Frozen(dict[str, Derivation]):
    """A dict that can't be changed."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a derivation is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return _Frozen, (dict(self),)

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


def _choice(what: str, value: str, known: Sequence[str]) -> str:
    if str(value).lower() not in known:
        raise InputError(
            f"unknown {what} '{value}'{suggestion(str(value), known) or '; use one of ' + ', '.join(known)}"
        )
    return value.lower()
