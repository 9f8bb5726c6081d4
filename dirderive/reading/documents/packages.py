"""The commands of standard packages that stand for plain notation."""

ALWAYS = r"""
\def\equation{\begin{equation}} \def\endequation{\end{equation}} \def\align{\begin{align}} \def\endalign{\end{align}}
\def\eqnarray{\begin{eqnarray}} \def\endeqnarray{\end{eqnarray}} \def\nicefrac{\frac} \def\sfrac{\frac}
"""
PACKAGES = {
    "physics": r"""
\DeclarePairedDelimiter\pqty() \DeclarePairedDelimiter\bqty[] \DeclarePairedDelimiter\Bqty\{\}
\DeclarePairedDelimiter\vqty|| \DeclarePairedDelimiter\abs|| \DeclarePairedDelimiter\norm\|\|
\DeclarePairedDelimiter\ev\langle\rangle \DeclarePairedDelimiter\expval\langle\rangle
\def\qty{\quantity} \def\flatfrac#1#2{#1/#2} \def\vb{\mathbf} \def\va{\vec} \def\div{\nabla\cdot}
\def\qq#1{\quad\text{#1}\quad} \def\qc{,\quad} \def\qcomma{,\quad} \def\qand{\qq{and}} \def\qfor{\qq{for}}
\def\qif{\qq{if}} \def\qas{\qq{as}} \def\qsince{\qq{since}} \def\qusing{\qq{using}} \def\qotherwise{\qq{otherwise}}
"""
}
