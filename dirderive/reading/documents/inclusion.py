"""The files that a LaTeX document takes in. Only .tex and .sty files are ever opened."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dirderive.errors import InputError
from dirderive.files import read_file
from dirderive.reading.documents.contents import Contents
from dirderive.reading.documents.packages import PACKAGES
from dirderive.reading.latex.tokens import Lexer, Token, joined, with_plain_signs

INPUTS = (r"\input", r"\include", r"\subfile", r"\subfileinclude", r"\InputIfFileExists")
IMPORTS = (r"\import", r"\subimport", r"\inputfrom", r"\subinputfrom", r"\includefrom", r"\subincludefrom")
COMMANDS = frozenset((*INPUTS, *IMPORTS, r"\usepackage", r"\RequirePackage", r"\includeonly", r"\endinput"))
_OPENED = (".tex", ".sty")
_WITH_TEX_ITSELF = ("glyphtounicode", "epsf", "xy", "xypic", "amssym", "pdfcolor")
_MOST_NESTED, _MOST_FILES = 30, 2000


class Inclusions:
    def __init__(self, contents: Contents, main: Lexer, path: Path | None) -> None:
        self.contents, self.expander, self.stream = contents, contents.expander, contents.expander.stream
        self._root = path.parent if path else Path()
        self._paths = {main: path.resolve()} if path else {}
        self._folders = {main: self._root}  # where \import has told each file to look first
        self._packages: set[str] = set()
        self._only: list[str] | None = None

    @property
    def in_package(self) -> bool:
        return any(self._paths.get(file, Path()).suffix == ".sty" for file in self.stream.files)

    def obey(self, command: Token) -> None:
        files = self.stream.files
        folder = self._folders[files[-1]] if files else self._root
        if command.text == r"\endinput":
            if files:
                self.stream.close(files[-1])
        elif command.text == r"\includeonly":
            self._only = [name.strip().removesuffix(".tex") for name in self._name().split(",")]
        elif command.text in IMPORTS:
            self.stream.accept("*")
            folder = (folder if command.text.startswith(r"\sub") else self._root) / self._name()
            self._input(command, self._name(), folder, files)
        elif command.text in INPUTS:
            self.stream.accept("*")
            name = self._name()
            if command.text != r"\include" or self._only is None or name.removesuffix(".tex") in self._only:
                self._input(command, name, folder, files)
        else:
            self.stream.option()
            for name in reversed(self._name().split(",")):  # the last that is opened is read first
                self._use_package(command, name.strip(), folder)

    def _name(self) -> str:
        """A name in braces, or one that ends at a space."""
        if self.stream.peek().text == "{":
            tokens = self.stream.argument()
        else:
            tokens = [self.stream.take()]
            while self.stream.peek().start == tokens[-1].end and self.stream.peek().text[:1] not in "\\{}$":
                tokens.append(self.stream.take())
        typed = self.contents.typed(tokens)
        is_plain = typed.replace(" ", "") == joined(tokens) and "\\" not in typed
        return (typed if is_plain else joined(self.expander.expanded(tokens))).strip('"')

    def _candidates(self, name: str, folder: Path) -> Iterator[Path]:
        others = [Path(entry) for entry in os.environ.get("TEXINPUTS", "").split(os.pathsep) if entry]
        for place in (folder, self._root, *(self._root / other for other in others)):
            with suppress(OSError, ValueError):  # the name is too long for the system, or not allowed there
                if (place / name).is_file():
                    yield place / name

    def _input(self, command: Token, name: str, folder: Path, open_files: list[Lexer]) -> None:
        where = self.contents.where(command.start)
        path = next((path for full in (name + ".tex", name) for path in self._candidates(full, folder)), None)
        if path is None:
            if command.text != r"\InputIfFileExists" and Path(name).stem not in _WITH_TEX_ITSELF:
                self.contents.errors.append(f"{where}: the file '{name}' was not found, so it was not checked")
        elif path.resolve() in (self._paths.get(file) for file in open_files):
            self.contents.errors.append(f"{where}: '{name}' is already being read, so the files form a loop")
        elif len(open_files) > _MOST_NESTED:
            self.contents.errors.append(f"{where}: files are nested more than {_MOST_NESTED} deep")
        else:
            self._open(command, path, path.parent if command.text == r"\subfile" else folder)

    def _use_package(self, command: Token, name: str, folder: Path) -> None:
        """A package that is not beside the document is taken to be one of TeX's own."""
        if name in self._packages:
            return
        self._packages.add(name)
        if name in PACKAGES:
            self.expander.load(PACKAGES[name])
        elif path := next(self._candidates(name + ".sty", folder), None):
            self._open(command, path, folder)
        elif "/" in name:
            self.contents.errors.append(f"{self.contents.where(command.start)}: the file '{name}.sty' was not found")

    def _open(self, command: Token, path: Path, folder: Path) -> None:
        where = self.contents.where(command.start)
        if len(self._paths) > _MOST_FILES:
            raise InputError(f"{where}: the document takes in more than {_MOST_FILES:,} files")
        if path.resolve().suffix not in _OPENED:
            self.contents.notes.append(f"{where}: '{path.name}' was not read, as it is no .tex or .sty file")
            return
        try:
            text = read_file(path)
        except InputError as error:
            self.contents.errors.append(f"{where}: {error}")
            return
        source = self.contents.add_source(os.path.normpath(path), text)
        file = Lexer(with_plain_signs(source.text), source.base, self.expander.comments)
        self._paths[file], self._folders[file] = path.resolve(), folder
        self.stream.open(file)
