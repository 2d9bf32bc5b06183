"""The English words that tell a state from an event, and a replaced value from one more of its kind."""

from tierscope_core.text import lexicon
from tierscope_core.text.terms import term_set
from tierscope_core.text.vocabulary import word_set

# As written, in lower case.
CHANGE = word_set("""
    now nowadays instead anymore currently switched changed moved relocated updated upgraded downgraded
    increased decreased raised lowered reduced dropped rescheduled postponed replaced became longer
""")
ADDITION = word_set("also another too additional additionally both sometimes")
RUNNING_TOTAL = word_set("far already total best highest lowest record latest recent current i've we've")
PRESENT = word_set("is are am has have i'm i've we're we've it's")
PAST = word_set("""
    was were had did went got saw met bought took ate drank flew ran swam won lost made paid spent sold gave
    sent left came wrote drove rode slept found caught began
""")
HISTORY = word_set("formerly previously originally once ago")
ENDING = word_set("longer anymore stopped quit")
OCCASION = word_set("yesterday today tonight ago")
BETWEEN_NUMBER_AND_UNIT = word_set("a an per of more different new times")

# As terms.
IDLE = (lexicon.LIGHT - term_set("best")) | term_set("""
    switch change update upgrade increase decrease raise lower reduce drop reschedule postpone replace
    longer anymore nowadays instead already far total lately stop quit due set schedule approximately roughly
    wonder
""")
"""What says nothing of a sentence's topic."""
LABELLED = term_set("""
    order ticket invoice booking reservation case issue bug item product sku parcel flight room chapter step
    page section episode season note fact task project account card id number no ending
""")
"""A number after one of these says which one is meant, not how much."""
REPEATED_ACTS = term_set("""
    buy order pay spend sell send return refund book run walk swim cycle hike ride drive fly eat drink sleep
    visit travel stay watch call receive donate tip lift work
""")
"""Told twice in the past tense, these happened twice."""
MEASURES = term_set(
    "second minute hour day week month year time old dollar euro percent pm daily ago last next"
)
REGIONS = term_set("""
    Africa America Asia Europe Argentina Australia Austria Bangladesh Belgium Brazil Britain Canada Chile
    China Colombia Czechia Denmark Egypt England Ethiopia Finland France Germany Ghana Greece Hungary India
    Indonesia Iran Ireland Israel Italy Japan Kenya Korea Malaysia Mexico Morocco Netherlands Zealand
    Nigeria Norway Pakistan Peru Philippines Poland Portugal Romania Russia Scotland Spain Sweden
    Switzerland Taiwan Thailand Turkey Ukraine Vietnam Wales UK USA UAE United States Kingdom North South
    Arizona California Colorado Florida Georgia Illinois Massachusetts Michigan Ohio Ontario Oregon
    Pennsylvania Texas Virginia
""")
KIND_OF = {
    term: number
    for number, kind in enumerate((*lexicon.KINDS, term_set("dark light"), term_set("tabs spaces")))
    for term in kind
}
