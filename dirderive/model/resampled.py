"""The entries that a conditional is about."""

from typing import NamedTuple

from dirderive.terms.nodes import Call, Term, Var


class Resampled(NamedTuple):
    """One entry of each of some arrays, all at one position, and the value that each takes.

    An entry whose values can't be listed stands for its own value.
    """

    entries: tuple[Var, ...]
    values: tuple[Term, ...]

    @property
    def position(self) -> tuple[Term, ...]:
        return self.entries[0].index

    @property
    def symbols(self) -> tuple[Var, ...]:
        """The values that are names of their own."""
        return tuple(value for value in self.values if isinstance(value, Var) and value not in self.entries)

    @property
    def symbol_names(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self.symbols)

    @property
    def free(self) -> frozenset[str]:
        return self.symbol_names.union(*(entry.free for entry in self.entries))

    @property
    def events(self) -> list[Term]:
        """That each entry has its value."""
        pairs = zip(self.entries, self.values, strict=True)
        return [Call("row", entry) if value == entry else Call("is", entry, value) for entry, value in pairs]

    def place_of(self, entry: Var) -> int | None:
        """Which of the entries is in the same array as this one."""
        return next((place for place, own in enumerate(self.entries) if own.key == entry.key), None)

    def setting(self, values: dict[Term, Term]) -> "Resampled":
        return self._replace(values=tuple(values.get(value, value) for value in self.values))
