"""What is read from a document is what TeX, or a Markdown renderer, would typeset."""

import pytest

import dirderive as dd
from dirderive.cli import main

RIGHT, WRONG = r"(n+1)! = (n+1)\, n!", r"(n+1)! = n\, n!"


def kinds(report):
    return " ".join(step.kind for step in report.steps)


def article(body, preamble=""):
    return f"\\documentclass{{article}}\n{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"


def project(folder, **files):
    for name, text in files.items():
        path = folder / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return folder / "main.tex"


@pytest.mark.parametrize(
    ("preamble", "body", "expected"),
    [
        (r"\let\G\Gamma", r"\[ \G(x+1) = \G(x) \]", "wrong"),
        (r"\let\old\Gamma \renewcommand{\Gamma}[1]{\old(#1)}", r"\[ \Gamma{x+1} = x\Gamma{x} \]", "holds"),
        (r"\def\ratio#1/#2;{\frac{#1}{#2}}", r"\[ \ratio 4x^2/2x; = 2x = 3x \]", "holds wrong"),
        (r"\newenvironment{eq}{\begin{align}}{\end{align}}", rf"\begin{{eq}} {WRONG} \end{{eq}}", "wrong"),
        (r"\newenvironment{eq}{\equation}{\endequation}", rf"\begin{{eq}} {WRONG} \end{{eq}}", "wrong"),
        (r"\newcommand{\eq}[2][x]{\begin{equation}\label{#1}#2\end{equation}}", rf"\eq{{{WRONG}}}", "wrong"),
        (r"\newcommand{\hide}[1]{}", rf"\hide{{${WRONG}$}} ${RIGHT}$", "holds"),
        (r"\newcommand{\s}{1}", r"{\renewcommand{\s}{2}} \[ (n+\s)! = (n+1)\,n! \]", "holds"),
        (r"\def\a{x}\edef\b{\a}\def\a{(x+1)}", r"\[ \Gamma(x+1) = \b\Gamma(x) \]", "holds"),
        (r"\NewEnviron{eq}{\begin{align}\BODY\end{align}}", rf"\begin{{eq}} {WRONG} \end{{eq}}", "wrong"),
        (r"\newif\ifa", rf"\unless\ifa ${WRONG}$ \fi", "wrong"),
        ("", r"\begin{numcases}{|x - 1| =} x - 1 & $x > 1$ \\ 1 - x & $x \le 1$ \end{numcases}", "holds"),
        (r"\newif\iflong \longtrue", rf"\iflong ${RIGHT}$ \else ${WRONG}$ \fi", "holds"),
        ("", rf"\iffalse \ifx\a\b \fi ${WRONG}$ \else ${RIGHT}$ \fi \if0 ${WRONG}$ \fi", "holds"),
        (r"\def\level{2}", rf"\ifnum\level>1 ${RIGHT}$ \else ${WRONG}$ \fi \ifdefined\no ${WRONG}$ \fi", "holds"),
        (r"\newtoggle{t}\toggletrue{t}", rf"\iftoggle{{t}}{{${RIGHT}$}}{{${WRONG}$}}", "holds"),
        ("", r"\[ (n+1)! = \ifpdf (n+1) \else n \fi n! \]", "unread"),
        (r"\excludecomment{draft}", rf"\begin{{draft}} ${WRONG}$ \end{{draft}} ${RIGHT}$", "holds"),
        ("", rf"It costs \$5. For $0 < a $ we get ${RIGHT}$${WRONG}$2 times.", "holds wrong"),
        ("", rf"\url{{a.org/%20$}} ${RIGHT}$ \verb|${WRONG}$| % ${WRONG}$", "holds"),
        ("", rf"\begin{{dmath}}[label={{a}}] {WRONG} \condition{{for $n>0$}} \end{{dmath}}", "wrong"),
        (
            "",
            rf"\begin{{dgroup}}\begin{{dmath}}{RIGHT}\end{{dmath}}\begin{{dmath}}{WRONG}\end{{dmath}}\end{{dgroup}}",
            "holds wrong",
        ),
        ("", rf"\begin{{empheq}}[box=\fbox]{{align}} {WRONG} \end{{empheq}}", "wrong"),
        ("", r"\begin{IEEEeqnarray}{rCl} (n+1)! & = & n\,n! \IEEEyesnumber \end{IEEEeqnarray}", "wrong"),
        ("", r"\begin{align} w &= (n+1)! \\[0.5\baselineskip] &= (n+1)\,n! \end{align}", "skipped holds"),
        (
            "",
            r"\[ \delta_{ij} + 1 = \begin{cases} 2 & \text{if $i = j$} \\ 1 & \text{otherwise} \end{cases} \]",
            "holds",
        ),
        ("", r"\[ \delta_{ij} + 1 = \begin{cases} 2 & i = j \\ 0 & i \neq j \end{cases} \]", "wrong"),
        ("", rf"\[ \begin{{cases}} {RIGHT} \\ {WRONG} \end{{cases}} \]", "holds wrong"),
        (
            r"\usepackage{physics}",
            r"\[ \int_0^1 x^a \dd{x} = \flatfrac{1}{\qty(a + 1)} = \frac1{\pqty{a+2}} \]",
            "holds wrong",
        ),
    ],
)
def test_tex(preamble, body, expected):
    assert kinds(dd.check(article(body, preamble) + f"${WRONG}$")) == expected


def test_files_are_followed_in_their_order(tmp_path):
    main_file = project(
        tmp_path,
        main_tex=article(
            r"\input sec/a \include{b}\include{c}\import{sec/}{d}", r"\usepackage{amsmath,own}\includeonly{b}"
        ),
        own_sty=r"\newcommand{\G}[1]{\Gamma(#1)} \def\x@y{$a+b = ab$}",
        sec__a_tex=r"Let $m = n + 1$. \[ \G{x+1} = x\G{x} \] \endinput" + f"\n${WRONG}$",
        b_tex="\n" + r"\[ m! = n\,n! \]",
        c_tex=f"${WRONG}$",
        sec__d_tex=r"\input{e}",
        sec__e_tex=f"${RIGHT}$",
    )
    report = dd.check(main_file)
    assert kinds(report) == "holds wrong holds" and not report.errors
    assert report.first_wrong.place == f"{tmp_path / 'b.tex'}:2:9"


def test_what_is_not_read_is_reported(tmp_path):
    body = rf"\input{{gone}} \input{{a}} \input{{key.txt}} ${RIGHT}$"
    report = dd.check(project(tmp_path, main_tex=article(body), a_tex="\n\\input{main}", key_txt=f"${WRONG}$"))
    missing, loop = report.errors
    assert "main.tex:4:1" in missing and "'gone' was not found" in missing
    assert "a.tex:2:1" in loop and "loop" in loop
    assert kinds(report) == "holds" and "key.txt" in report.notes[0] and missing in str(report)


@pytest.mark.parametrize(
    "text",
    [
        f"$$\n{WRONG}\n(\\#eq:one)\n$$",
        f"```{{math}}\n:label: one\n{WRONG}\n```",
        f":::{{math}}\n:label: one\n{WRONG}\n:::",
        f"````{{note}}\n```{{math}}\n{WRONG}\n```\n```python\n$a+b = ab$\n```\n````",
        f"```{{math}} {WRONG}\n```",
        f"```{{=latex}}\n\\[ {WRONG} \\]\n```",
        f"Text.[^1]\n\n[^1]: Since\n\n    $${WRONG}$$\n",
        f"- .. math:: {WRONG}\n",
        f"As {{math}}`{WRONG}` shows.",
        f'??? note "Proof"\n\n    $${WRONG}$$\n',
        f'=== "Tab"\n\n    $${WRONG}$$\n',
        r"[tex: \[n+1\]! = n\, n!]",
        f"Text.\n\n.. math::\n   :label: one\n\n   {WRONG}\n\nCode::\n\n   :math:`a+b = ab`\n",
        f".. note::\n\n   So :math:`{WRONG}`.\n",
    ],
)
def test_markdown_dialects(text):
    assert kinds(dd.check(text)) == "wrong"


def test_a_comment_in_words_is_no_assumption():
    report = dd.check(article(f"% Assume: the prior is symmetric in $\\alpha$\n${RIGHT}$"))
    assert kinds(report) == "holds" and "not assumed" in report.notes[0]


def test_limits_give_a_message_with_its_place():
    runaway, deep = dd.check(article("\\a\n\\[ x + 1 = " + r"\log" * 1000 + r" x \]", r"\def\a{\a\a}")).steps
    assert (runaway.line, deep.line) == (4, 5) and "nested" in runaway.reason and "nested" in deep.reason


def test_many_assumptions_apply_each_to_its_own_step():
    lines = [f"% assume: a_{{{n}}} = b + {n}\n\\[ \\Gamma(a_{{{n}}}) = \\Gamma(b + {n}) \\]" for n in range(1, 151)]
    report = dd.check(article("\n".join(lines)))
    assert report.counts["holds"] == 150 and all(len(step.used) == 1 for step in report.steps)


def test_silence_is_no_success(tmp_path, capsys):
    (empty := tmp_path / "empty.md").write_text("Only words, and $x = 1$.")
    (good := tmp_path / "good.md").write_text(f"$${RIGHT}$$")
    assert main(["check", str(empty)]) == 0 and "no step was found" in capsys.readouterr().out
    assert main(["check", "--strict", str(good), str(empty)]) == 3


@pytest.mark.parametrize("path", ["notes.tex", r"C:\papers\notes.tex", "run=3/notes.md", "notes"])
def test_a_mistyped_path_is_an_error(path):
    with pytest.raises(dd.InputError, match="cannot read"):
        dd.check(path)
