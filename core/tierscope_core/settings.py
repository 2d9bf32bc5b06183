"""What cannot be guessed from the stores. `tierscope.yaml` has this shape."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A mapping in a file that users write."""


class MetadataKeys(Section, frozen=True, kw_only=True):
    """Which metadata key holds each property of a fact. It is tried before the usual names."""

    created: str | None = None
    updated: str | None = None
    used: str | None = None
    expires: str | None = None
    ttl: str | None = None
    owner: str | None = None
    kind: str | None = None
    thread: str | None = None
    message: str | None = None
    text: str | None = None


class ThreadOwner(Section, frozen=True, kw_only=True):
    """Where a thread's owner is found. Each that is set is tried, in this order, before the usual keys."""

    metadata_key: str | None = None
    state_key: str | None = None
    """A dotted path such as `customer.id`."""
    thread_pattern: str | None = None
    """A regular expression on the thread's id. Its first group, or else the whole match, is the owner."""
    namespaces: tuple[str, ...] = ()
    """For facts: where a Store's namespaces name the owner, such as `org.*.{owner}`."""


class EventSettings(Section, frozen=True, kw_only=True):
    """The dotted path to each field of a log's events. An unset one is looked for under its usual names."""

    thread: str | None = None
    role: str | None = None
    text: str | None = None
    time: str | None = None
    id: str | None = None
    owner: str | None = None
    kind: str | None = None
    source: str | None = None
    expiry: str | None = None
    facts: dict[str, tuple[str, ...]] = {}
    """An event is a fact if each of these paths has one of its values."""
    scan_limit: Annotated[int, Meta(gt=0)] = 10_000
    """The most items that one scan of a billed table reads."""
    rescan_seconds: Annotated[float, Meta(ge=0)] = 60.0
    """How long a scan is reused."""


class BeliefSettings(Section, frozen=True, kw_only=True):
    """How a state key that maps options to probabilities is judged. Entropy is in bits."""

    channel: str | None = None
    """The state key or dotted path to use, if several hold probabilities."""
    no_model_below: Annotated[float, Meta(ge=0)] = 1.0
    """Below this entropy a belief is confident."""
    compact_up_to: Annotated[float, Meta(ge=0)] = 2.5
    stale_after: Annotated[int, Meta(gt=0)] = 5
    """The turns without evidence after which a confident belief is stale."""

    def __post_init__(self) -> None:
        if self.no_model_below > self.compact_up_to:
            raise ValueError("no_model_below is above compact_up_to. Lower the one or raise the other.")


class Silence(Section, frozen=True, kw_only=True):
    """Findings to leave out: those of a check, those of some subjects, or those that fit both."""

    check: str | None = None
    subject: tuple[str, ...] = ()
    """Ids, in which `*` stands for anything."""
    reason: str | None = None

    def __post_init__(self) -> None:
        if not (self.check or self.subject):
            raise ValueError('this would silence everything. Give it a "check", a "subject" or both.')


class DoctorSettings(Section, frozen=True, kw_only=True):
    """The checks' names and options are validated only when `doctor` runs."""

    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    checks: dict[str, dict[str, Any]] = {}
    """The options of each check, by its name."""
    silence: tuple[Silence, ...] = ()


class Settings(Section, frozen=True, kw_only=True):
    version: Literal[1] = 1
    sources: tuple[str, ...] = ()
    home: str | None = None
    rules: str | None = None
    """The rules file. By default, a `rules.yaml` beside the settings or in the current folder."""
    model: str | None = None
    """Overrides the model that replies name."""
    window: Annotated[int, Meta(gt=0)] | None = None
    """The context window in tokens, where it is not the model's own."""
    input_price: Annotated[float, Meta(ge=0)] | None = None
    """US dollars for a million input tokens."""
    messages_channel: str | None = None
    summary_key: str | None = None
    """The state key that holds a summary, if its name does not say so."""
    owner: ThreadOwner = ThreadOwner()
    keys: MetadataKeys = MetadataKeys()
    timezone: str | None = None
    """The zone of the times in facts' metadata that name none, such as `Europe/Lisbon`."""
    events: EventSettings = EventSettings()
    beliefs: BeliefSettings = BeliefSettings()
    embedder: str | dict[str, str] | None = None
    """One embedder for all collections, or one for each collection's name, with `*` for the rest."""
    embedder_folder: str | None = None
    """Where an embedder's module or model is looked for, after the current folder."""
    mem0_history: str | None = None
    """Mem0's `history.db`, where it is not found by itself."""
    memory_tools: dict[str, Literal["read", "write", "delete", "none"]] = {}
    """What a tool or a state key does to long-term memory, where tierscope guesses wrong."""
    sentence_model: str | None = None
    """A folder that holds the model by which texts are matched, or `none` to match by words alone."""
    read_only: bool = False
    """Turns every write off."""
    agent_stopped: bool = False
    """The user's word that no agent has the stores open, for when tierscope cannot tell."""
    doctor: DoctorSettings = DoctorSettings()
    keep_undo: str = "30d"
    """How long the journal keeps the rows that undo needs."""
