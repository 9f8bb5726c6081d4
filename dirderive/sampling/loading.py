"""Generated modules: their text and their compiled code are kept in the user's cache folder."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from platformdirs import user_cache_path

from dirderive.errors import InputError
from dirderive.files import write_whole


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


@cache
def _edition() -> str:
    """It changes with any file of dirderive's, so that no text outlives the code that made it."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return _digest(repr([(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]))


def _kept(name: str, make: Callable[[], str]) -> tuple[str, Path | None]:
    """The text of a file in the cache, and its path. There is none if the folder cannot be written."""
    path = user_cache_path("dirderive") / name
    with suppress(OSError, UnicodeError):
        return path.read_text(encoding="utf-8"), path
    text = make()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(path, text)
        return text, path
    return text, None


def remembered(key: object, generate: Callable[[], str]) -> str:
    """The text that `generate` gives, which depends on the key alone."""
    return _kept(f"{_digest(repr((_edition(), key)))}.txt", generate)[0]


def loaded(source: str) -> ModuleType:
    """`source` is code that dirderive has generated."""
    name = f"dirderive_generated_{_digest(source)}"
    if name not in sys.modules:
        text, path = _kept(f"{name}.py", lambda: source)
        is_kept = path is not None and text == source
        spec = spec_from_file_location(name, path) if is_kept else None
        module = sys.modules[name] = module_from_spec(spec) if spec else ModuleType(name)
        vars(module)["CACHE"] = is_kept
        try:
            exec(compile(source, path if is_kept and path else f"<{name}>", "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
