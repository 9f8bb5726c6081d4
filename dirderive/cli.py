"""The command line. Exit status: 0 done or holds, 1 refuted, 2 bad input, 3 unknown or unsupported."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

import dirderive as dd
from dirderive import options
from dirderive.files import FORMATS, built_in, built_ins, format_of, write_whole

_STATUS = {"proved": 0, "checked": 0, "refuted": 1, "unknown": 3}


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="dirderive", description=dd.__doc__, epilog=(__doc__ or "").partition(". ")[2])
    parser.add_argument("--version", action="version", version=f"dirderive {dd.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[Namespace], int], summary: str, *operands: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(run=run)
        for operand in operands:
            sub.add_argument(operand, metavar=operand.upper(), type=str.strip)
        if name not in ("derive", "list", "show"):
            sub.add_argument(
                "--assume", action="append", default=[], metavar="TEXT", help="such as 'alpha > 0'; repeats"
            )
        return sub

    def page(name: str, derive: Callable[[Namespace], "dd.Derivation"], summary: str, *operands: str) -> ArgumentParser:
        sub = command(name, lambda arguments: _publish(derive(arguments), arguments), summary, *operands)
        sub.add_argument(
            "--format", choices=FORMATS, type=str.lower, help="default: by the extension of -o, else latex"
        )
        sub.add_argument("-o", "--output", type=Path, metavar="FILE")
        options.add_style(sub)
        return sub

    options.add_question(page("derive", _derive, "derive from a built-in model or a model file", "model"))
    page("simplify", lambda a: dd.simplify(a.formula, assume=a.assume), "simplify a formula, in steps", "formula")
    limit = page(
        "limit", lambda a: dd.limit(a.formula, a.var, a.to, assume=a.assume), "take a limit, in steps", "formula", "var"
    )
    limit.add_argument("--to", default="oo", metavar="X", help="default: oo")
    expect = page("expect", _expect, "an expectation under a Dirichlet; FORMULA may be 'entropy'", "formula")
    expect.add_argument("--under", required=True, metavar="DIRICHLET", help="such as 'Dirichlet(alpha[1..K])'")
    page(
        "seating",
        lambda a: dd.seating(a.formula, assume=a.assume),
        "the seating rule of a partition probability",
        "formula",
    )
    verify = command("verify", _verify, "whether two formulas are equal", "left", "right")
    verify.add_argument("--format", choices=("text", "json"), type=str.lower, default="text")
    check = command("check", _check, "check the derivations in LaTeX, Markdown or notebook files")
    check.add_argument("files", nargs="*", default=["-"], metavar="FILE", help="- or none for standard input")
    check.add_argument("--strict", action="store_true", help="exit 3 if a step is unknown or unread")
    check.add_argument("--all", action="store_true", help="also list the steps that hold or are skipped")
    check.add_argument("--format", choices=("text", "json"), type=str.lower, default="text")
    command("list", _list, "name the built-in models")
    command("show", _show, "print a built-in's model file", "name")
    return parser


def _derive(arguments: Namespace) -> "dd.Derivation":
    model = Path(arguments.model) if os.path.isfile(arguments.model) else arguments.model
    return dd.derive(model, arguments.target, of=arguments.of, limit=arguments.limit)


def _expect(arguments: Namespace) -> "dd.Derivation":
    p = dd.Dirichlet(arguments.under)
    return (
        p.entropy() if arguments.formula.lower() == "entropy" else p.expect(arguments.formula, assume=arguments.assume)
    )


def _publish(derivation: "dd.Derivation", arguments: Namespace) -> int:
    output = arguments.output
    format = arguments.format or (format_of(output) if output else "latex")
    if format == "pdf" and not output and sys.stdout.isatty():
        raise dd.InputError("a PDF needs a file: add -o FILE")
    content = derivation.render(format, **options.style(arguments))
    if output:
        write_whole(output, content)
    elif isinstance(content, bytes):
        sys.stdout.buffer.write(content)
    else:
        sys.stdout.write(content)
    return _STATUS[derivation.verdict.status]


def _verify(arguments: Namespace) -> int:
    import json

    verdict = dd.verify(arguments.left, arguments.right, assume=arguments.assume)
    print(json.dumps(verdict.record(), indent=2) if arguments.format == "json" else verdict)
    return _STATUS[verdict.status]


def _check(arguments: Namespace) -> int:
    import json

    from dirderive.proofreading import Finding
    from dirderive.proofreading.findings import check_text
    from dirderive.reading.tokens import read_file, read_stream

    def progress(done: int, steps: int) -> None:
        print(f"\r\x1b[K{name}: step {done + 1} of {steps}", end="", file=sys.stderr, flush=True)

    steps: list[Finding] = []
    errors, terminal = [], sys.stderr.isatty()
    for name in arguments.files:
        try:
            content = read_stream(sys.stdin.buffer, "<stdin>") if name == "-" else read_file(Path(name))
            steps += check_text(
                content, "<stdin>" if name == "-" else name, arguments.assume, progress if terminal else None
            ).steps
        except dd.Error as error:
            errors.append(str(error))
        print("\r\x1b[K" * terminal, end="", file=sys.stderr)
    for message in errors:
        print(f"dirderive: {message}", file=sys.stderr)
    report = dd.Report(tuple(steps), tuple(errors))
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(
        json.dumps(report.record(), indent=2, ensure_ascii=False)
        if arguments.format == "json"
        else report.text(colour, arguments.all)
    )
    undecided = arguments.strict and any(step.status == "unknown" for step in steps)
    return 2 if errors else 1 if report.first_wrong else 3 if undecided else 0


def _list(arguments: Namespace) -> int:
    for name, path in built_ins().items():
        print(f"{name:21}{path.read_text(encoding='utf-8').splitlines()[0].lstrip('# ')}")
    return 0


def _show(arguments: Namespace) -> int:
    sys.stdout.write(built_in(arguments.name).read_text(encoding="utf-8"))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # A formula may start with a minus sign; a space in front keeps it from being taken for an option.
    words = sys.argv[1:] if argv is None else argv
    formulas = [f" {w}" if w[:1] == "-" and w[:2] != "--" and w not in ("-o", "-h", "-") else w for w in words]
    arguments = _parser().parse_args(formulas)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except dd.Error as error:
        print(f"dirderive: {error}", file=sys.stderr)
        return error.status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return status
