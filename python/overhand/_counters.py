"""Counters of the user's own."""

from collections import Counter

# What the functions in this process have counted since its task began.
counted: Counter[tuple[str, str]] = Counter()


def count(group: str, name: str, amount: int = 1) -> None:
    """Adds to `Result.counters[group][name]`, from a function of a dataset. A failed attempt adds nothing."""
    if not (isinstance(group, str) and isinstance(name, str) and isinstance(amount, int)):
        raise TypeError("count takes two strings and an integer")
    counted[group, name] += amount
