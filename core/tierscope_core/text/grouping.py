"""Find the statements that agree among many, without comparing every pair."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from tierscope_core.text.agreement import LONGEST_LOOSE, compare, spare_terms
from tierscope_core.text.claims import Claim, Statement


def close_groups(statements: Sequence[Statement]) -> list[list[int]]:
    """The positions of the statements that agree closely, largest group first. Each is in one group."""
    groups: dict[Claim | int, list[int]] = defaultdict(list)
    for position, said in enumerate(statements):
        groups[said.claim if said.claim.terms else position].append(position)
    return sorted(groups.values(), key=len, reverse=True)


def loose_groups(statements: Sequence[Statement]) -> list[list[int]]:
    """As `close_groups`, but loosely. Every two of a group agree, so A~B and B~C never bring A to C."""
    classes = close_groups(statements)
    heads = [statements[members[0]] for members in classes]
    by_key: dict[int, list[int]] = defaultdict(list)
    for number, head in enumerate(heads):
        by_key[_key(head.claim)].append(number)
    near: dict[int, set[int]] = defaultdict(set)
    for number, head in enumerate(heads):
        for key in by_key.keys() & _shorter_keys(head.claim):
            near[number].add(key)
    longer: dict[int, list[int]] = defaultdict(list)
    for number, keys in near.items():
        for key in keys:
            longer[key].append(number)

    groups, taken = [], set[int]()
    for number, head in enumerate(heads):
        if number in taken:
            continue
        taken.add(number)
        members, own = [number], _key(head.claim)
        others = {other for key in (own, *near.get(number, ())) for other in by_key[key]}
        for other in sorted(others.union(longer.get(own, ())) - taken):
            if all(compare(heads[other], heads[member]) for member in members):
                members.append(other)
                taken.add(other)
        groups.append(sorted(position for member in members for position in classes[member]))
    return groups


class Known:
    """Statements that can be asked whether one of them already says something."""

    def __init__(self, statements: Iterable[Statement] = ()) -> None:
        self._by_key: dict[int, list[Statement]] = defaultdict(list)
        self._by_term: dict[str, list[Statement]] = defaultdict(list)
        for said in statements:
            self.add(said)

    def add(self, said: Statement) -> None:
        self._by_key[_key(said.claim)].append(said)
        for term in said.claim.terms:
            self._by_term[term].append(said)

    def covers(self, said: Statement) -> bool:
        """Whether one agrees with it, and has all its terms."""
        holders = min((self._by_term.get(term, []) for term in said.claim.terms), key=len, default=[])
        size = len(said.claim.terms)
        return any(len(known.claim.terms) >= size and compare(known, said) for known in holders)

    def agrees(self, said: Statement) -> bool:
        shorter = (known for key in _shorter_keys(said.claim) for known in self._by_key.get(key, ()))
        return self.covers(said) or any(compare(known, said) for known in shorter)


def _key(claim: Claim) -> int:
    """A sum, so that leaving a term out is a subtraction. Keys only propose: a collision does no harm."""
    return hash((claim.guards, claim.negated)) + sum(map(hash, claim.terms))


def _shorter_keys(claim: Claim) -> Iterator[int]:
    """The keys of every claim that this one could be a longer wording of."""
    if len(claim.terms) > LONGEST_LOOSE:
        return
    key, hashes = _key(claim), list(map(hash, claim.terms))
    for count in (1, 2):
        if count <= spare_terms(len(hashes) - count):
            yield from (key - left_out for left_out in map(sum, combinations(hashes, count)))
