"""The `%%dirderive` cell, which `%load_ext dirderive` registers."""

import shlex
import sys
from argparse import ArgumentParser
from typing import Any, NoReturn

from dirderive import options
from dirderive.api import derive
from dirderive.errors import Error, InputError


class _CellParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def load_ipython_extension(shell: Any) -> None:
    parser = _CellParser(prog="%%dirderive", add_help=False)
    parser.add_argument("variable", nargs="?")
    options.add_question(parser)
    options.add_style(parser)

    def dirderive(line: str, cell: str) -> Any:
        """Derive from the model in the cell: %%dirderive [VARIABLE] [the options of `dirderive derive`]."""
        try:
            arguments = parser.parse_args(shlex.split(line))
            derivation = derive(cell + "\n#\n", arguments.target, of=arguments.of, limit=arguments.limit)
            if arguments.variable:
                shell.user_ns[arguments.variable] = derivation
            return derivation.show(**options.style(arguments))
        except (Error, ValueError) as error:
            print(f"dirderive: {error}", file=sys.stderr)
            return None

    shell.register_magic_function(dirderive, "cell")
