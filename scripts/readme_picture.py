"""Make the README's picture from real output. Needs pdflatex and pdftoppm."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import dirderive as dd
from dirderive.rendering.pdf import compile_pdf

latex = dd.derive("crp").latex()
displays = re.findall(r"\\begin{align\*}.*?\\end{align\*}", latex, re.DOTALL)
shown = [next(d for d in displays if reason in d) for reason in ("conditional probability", "new cluster}")]
page = "\n".join(
    [
        r"\documentclass[fleqn]{article}\usepackage{amsmath}\setlength{\mathindent}{0pt}\setlength{\jot}{5pt}",
        r"\begin{document}\setbox0=\vbox{",
        *shown,
        r"}\pdfhorigin=12pt \pdfvorigin=4pt \pdfpagewidth=\dimexpr\wd0+24pt \pdfpageheight=\dimexpr\ht0+8pt",
        r"\shipout\box0 \end{document}",
    ]
)
with TemporaryDirectory() as folder:
    Path(folder, "page.pdf").write_bytes(compile_pdf(page))
    target = Path(__file__).parent.parent / "docs" / "crp"
    subprocess.run(["pdftoppm", "-r", "220", "-png", "-singlefile", f"{folder}/page.pdf", str(target)], check=True)
