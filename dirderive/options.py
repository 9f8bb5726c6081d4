"""The options that the command line and the notebook cell share."""

from argparse import ArgumentParser, Namespace
from typing import Any

from dirderive.errors import InputError
from dirderive.files import DETAILS


def add_question(parser: ArgumentParser) -> None:
    parser.add_argument("--for", dest="target", metavar="NAME", help="the variable or parameter to derive for")
    parser.add_argument(
        "--of",
        metavar="KIND",
        help="conditional, predictive, joint, posterior, partition, clusters, sticks, estimate or variational",
    )
    parser.add_argument("--limit", metavar="SIZE", help="send this size to infinity")
    parser.add_argument("--given", action="append", metavar="NAME", help="do not integrate this parameter out; repeats")


def add_style(parser: ArgumentParser) -> None:
    parser.add_argument("--lang", choices=("en", "ja"), type=str.lower, default="en")
    parser.add_argument("--detail", choices=DETAILS, type=str.lower, default="normal")
    parser.add_argument("--highlight", action="store_true", help="colour what each step changed")
    parser.add_argument(
        "--name", action="append", default=[], metavar="OLD=NEW", help="print a name another way, as in K=K_+"
    )


def style(arguments: Namespace) -> dict[str, Any]:
    """The keyword arguments of `Derivation.render`."""
    for item in arguments.name:
        if "=" not in item:
            raise InputError(f"--name takes OLD=NEW, not '{item}'")
    names = dict(item.split("=", 1) for item in arguments.name)
    return {"lang": arguments.lang, "detail": arguments.detail, "highlight": arguments.highlight, "names": names}
