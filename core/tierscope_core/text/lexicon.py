"""Word lists as terms (see `terms`), for telling a retelling from a statement with another value."""

from tierscope_core.text import vocabulary
from tierscope_core.text.terms import term_set, terms

LIGHT = term_set(" ".join(vocabulary.FILLERS)) | term_set("""
    like prefer want need feel think believe know find see look make take give keep put use try come bring
    start become seem include involve consider describe discuss ask talk plan decide hope mean value
    appreciate experience participate attend engage provide receive interest express emphasize acknowledge
    good great nice new big small best special important significant various different several certain
    specific particular current recent time day life person one type sort part activity event called named
    together often especially likely able
""")
"""Words that a retelling adds or drops freely."""

RELATIVE_TIME = term_set("yesterday today tonight tomorrow last next ago weekend week month year")
MONTHS = term_set("january february march april may june july august september october november december")
WEEKDAYS = term_set("monday tuesday wednesday thursday friday saturday sunday")

AVERSE = term_set("""
    allergic intolerant avoid dislike refuse afraid fear scared unable lack free ban forbid exclude
""")
"""Words that deny without a negation: "is allergic to nuts" retells "can't eat nuts"."""

RELATED = tuple(
    map(
        term_set,
        """
        live move based home, budget spend afford, birthday born, phone mobile cell, sms text,
        job work, quit stop, postgres postgresql
        """.split(","),
    )
)
"""Too far apart for synonyms, by which facts are merged, but near enough to be asked for by each other."""

CHANGE = frozenset("now instead anymore nowadays switched changed moved relocated updated new longer".split())
"""As written: some of these are stop words."""

KINDS = (
    MONTHS - term_set("may"),
    WEEKDAYS,
    *map(
        term_set,
        """
        red orange yellow green blue purple pink brown black white gray silver gold navy teal beige,
        morning afternoon evening night, spring summer autumn winter, north south east west,
        mother father, sister brother, son daughter, wife husband, aunt uncle, niece nephew,
        dog cat rabbit hamster parrot horse turtle snake, aisle window, tea coffee,
        vegan vegetarian pescatarian, email phone sms, daily weekly monthly yearly, metric imperial,
        celsius fahrenheit, economy business, car bus train tram bicycle
        """.split(","),
    ),
)
"""Ordinary words that are values: one of a kind in the place of another says something else."""

OPPOSITES = [terms(" ".join(pair)) for pair in vocabulary.OPPOSITES]
PREFER = terms("prefer")[0]

MANY = term_set("""
    allergy intolerance hobby interest like dislike skill language friend colleague sister brother sibling
    child son daughter cousin aunt uncle pet order purchase trip visit goal task todo note tag topic event
    medication condition symptom project preference fact memory general other misc know own speak
""")
"""What a person has several of."""
CHOICE = term_set("prefer favorite default primary main current usual always")
SINGLE = term_set("""
    name nickname address email phone number birthday birthdate age timezone zone manager employer company
    job title role salary budget size weight height plan tier status city country location deadline diet
    wife husband spouse partner doctor dentist landlord username handle pronoun currency rent color
""")
"""What a person or a thing has one of."""
