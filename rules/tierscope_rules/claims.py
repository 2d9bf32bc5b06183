"""Which rule gets which fact. The first that claims a fact wins."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import Struct

from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.util.times import EARLIEST, NEVER
from tierscope_rules.actions.consolidate import consolidate
from tierscope_rules.actions.expire import Ageing, Expiring, Fading
from tierscope_rules.actions.supersede import Superseding, for_review
from tierscope_rules.decisions import Candidate, Due, Memory, Removal, Skipped
from tierscope_rules.fact_times import FactTimes
from tierscope_rules.patterns import PatternTimeout
from tierscope_rules.schema import Rule, action_of
from tierscope_rules.skips import NO_OWNER, PINNED, Skips
from tierscope_rules.where import failed_condition, named_timeout

Address = tuple[str, str, str]
"""A fact's source, collection and id."""


def address(fact: Fact) -> Address:
    return fact.source, fact.collection, fact.id


class Claim(Struct, frozen=True):
    place: int
    """That of the rule, among those that are enabled."""
    at: datetime
    by: Removal | Candidate


def ageing_of(rule: Rule, conventions: Conventions) -> Ageing | None:
    times = FactTimes(conventions, rule.use_insert_time)
    if rule.expire:
        return Expiring(rule.expire, times)
    return Fading(rule.decay, times) if rule.decay else None


def _too_young(rule: Rule, now: datetime) -> datetime:
    """The rule neither claims nor skips a fact that was created after this."""
    expire = rule.expire
    if expire is None or not expire.after or expire.unused_for or expire.after > now - EARLIEST:
        return NEVER
    return now - expire.after


class Claims:
    """One pass over the facts settles `expire` and `decay`. The rules that compare facts follow, in order."""

    def __init__(
        self,
        rules: Sequence[Rule],
        memory: Memory,
        now: datetime,
        conventions: Conventions,
        *,
        look_ahead: bool = False,
    ) -> None:
        self.rules = [rule for rule in rules if rule.enabled]
        self.conventions = conventions
        self.claimed: dict[Address, Claim] = {}
        self.upcoming: dict[Address, Due] = {}
        """With `look_ahead`, the first rule that will come to each fact."""
        self.passed_over: dict[tuple[str, Address], str] = {}
        """With `look_ahead`, why a `supersede` rule left a fact."""
        self.candidates: dict[str, Candidate] = {}
        self.skips = Skips()
        self.skipped_elsewhere: list[Skipped] = []
        self._memory = memory
        self._now = now
        self._look_ahead = look_ahead
        self._steps = [
            (place, rule, ageing_of(rule, self.conventions), NEVER if look_ahead else _too_young(rule, now))
            for place, rule in enumerate(self.rules)
            if not (rule.promote or rule.retain)
        ]
        self._members: dict[int, list[Fact]] = {place: [] for place, _, ages, _ in self._steps if not ages}
        self._holds_all = any(rule.promote or rule.consolidate for rule in self.rules)
        self._all: list[Fact] = []

    def settle(self, facts: Iterable[Fact]) -> None:
        for fact in facts if self._steps or self._holds_all else ():
            self._judge(fact)
        for place, members in self._members.items():
            # A log's messages may expire, but they neither replace one another nor merge.
            free = [fact for fact in members if not (fact.logged or self._claimed_before(fact, place))]
            if self.rules[place].supersede:
                self._supersede(place, free)
            else:
                self._consolidate(place, free)

    def removals(self) -> list[Removal]:
        ordered = sorted(self.claimed.items(), key=lambda entry: (entry[1].place, entry[0]))
        return [claim.by for _, claim in ordered if isinstance(claim.by, Removal)]

    def staying(self) -> list[Fact]:
        """The facts that are there after this run. Known only if a rule creates facts."""
        facts = [fact for fact in self._all if not self._removed(fact)]
        return facts + [_as_fact(new) for new in self.candidates.values() if not new.waits_because]

    def propose(self, candidates: Iterable[Candidate], skipped: Iterable[Skipped]) -> list[Candidate]:
        """Returns those that no earlier rule has proposed."""
        self.skipped_elsewhere += skipped
        return [new for new in candidates if self.candidates.setdefault(new.id, new) is new]

    def _judge(self, fact: Fact) -> None:
        if self._holds_all:
            self._all.append(fact)
        # Most facts are too young for most rules, and that is far quicker to see than a `where`.
        # One that a rule might have to count as skipped takes the long way.
        is_plain = fact.created_from == "metadata" and fact.owner is not None
        created = (is_plain and fact.created_at) or EARLIEST
        for place, rule, ageing, too_young in self._steps:
            if created > too_young:
                continue
            try:
                failed = failed_condition(rule.where, fact, self.conventions)
            except PatternTimeout as error:
                raise named_timeout(rule, error) from error
            if failed:
                if failed == "owner" and fact.owner is None:
                    self.skips.add(rule.name, NO_OWNER, fact.id)
            elif ageing is None:
                self._members[place].append(fact)
            elif self._ages_out(place, rule, ageing, fact):
                return

    def _ages_out(self, place: int, rule: Rule, ageing: Ageing, fact: Fact) -> bool:
        due = ageing.due(fact)
        if due is None:
            return False
        if isinstance(due, str):
            self.skips.add(rule.name, PINNED if fact.pinned else due, fact.id)
        elif due > self._now:
            if self._look_ahead and not fact.pinned:
                first = self.upcoming.get(address(fact))
                if due < (first.at if first else NEVER):
                    self.upcoming[address(fact)] = Due(rule=rule.name, at=due, then=ageing.then)
        elif fact.pinned:
            self.skips.add(rule.name, PINNED, fact.id)
        else:
            reason = ageing.reason(fact, due, self._now)
            removal = Removal(
                rule=rule.name, action=action_of(rule), fact=fact, then=ageing.then, reason=reason
            )
            self.claimed[address(fact)] = Claim(place, due, removal)
            return True
        return False

    def _supersede(self, place: int, facts: list[Fact]) -> None:
        rule = self.rules[place]
        assert rule.supersede
        superseding = Superseding(
            rule.supersede, rule.where, FactTimes(self.conventions, rule.use_insert_time), self._now
        )
        for verdict in list(superseding.verdicts(facts, self._removed)):
            fact, outcome, reason, newer, _ = verdict
            if outcome == "doubtful":
                # It claims nothing: another rule may still remove the fact for a reason of its own.
                self.propose([for_review(rule.name, verdict)], ())
                self.passed_over[rule.name, address(fact)] = f"it may be {reason}, which is for review to say"
            elif outcome == "replaced":
                removal = Removal(
                    rule=rule.name,
                    action="supersede",
                    fact=fact,
                    then="archive",
                    reason=reason,
                    replaced_by=newer.id if newer else None,
                )
                self.claimed[address(fact)] = Claim(place, self._now, removal)
            elif self._look_ahead:
                self.passed_over[rule.name, address(fact)] = reason
            if outcome == "skipped":
                self.skips.add(rule.name, reason, fact.id)

    def _consolidate(self, place: int, facts: list[Fact]) -> None:
        rule = self.rules[place]
        for fact in facts:
            if fact.pinned:
                self.skips.add(rule.name, PINNED, fact.id)
        unpinned = sorted((fact for fact in facts if not fact.pinned), key=address)
        for candidate in self.propose(*consolidate(rule, unpinned, self._memory, self._now, self.staying())):
            for fact in candidate.replaces:
                self.claimed[address(fact)] = Claim(place, self._now, candidate)

    def _claimed_before(self, fact: Fact, place: int) -> bool:
        claim = self.claimed.get(address(fact))
        return claim is not None and claim.place < place

    def _removed(self, fact: Fact) -> bool:
        claim = self.claimed.get(address(fact))
        return claim is not None and not (isinstance(claim.by, Candidate) and claim.by.waits_because)


def _as_fact(new: Candidate) -> Fact:
    return Fact(
        id=new.id,
        collection=new.collection,
        source=new.source or "",
        text=new.text,
        owner=new.owner,
        kind=new.kind,
        metadata=new.metadata,
    )
