"""Every word table, with the words as they are written.

Most are closed classes of grammar. Do not add a list of things, such as drinks or colours: two like cases
would then be judged differently because only one of them is listed.
"""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _heads(groups: str) -> dict[str, str]:
    """Map each word of each comma-separated group to the group's first."""
    return {word: group.split()[0] for group in groups.split(",") for word in group.split()}


# The tables by which `terms` reduces a text. After a change here, raise the index's FORMAT_VERSION.

BARE_CONTRACTIONS = word_set("dont doesnt didnt isnt arent wasnt werent hasnt havent cant wont wouldnt")

NEGATIONS = BARE_CONTRACTIONS | word_set("""
    not no never none neither nor nothing nobody without cannot nope
    nicht kein keine keinen keinem keiner nie niemals ohne ne pas jamais sans nunca nao não non niet geen
    nooit inte ikke не нет никогда без değil
""")

FOREIGN_STOP_WORDS = word_set("""
    el las lo del al un una unos unas en que es esta estoy se su sus mi mis por para con muy pero la
    le les du des une et est je il elle ses mes ma aux au dans pour avec sur suis qui vous nous
    der das dem den ein eine einen einem einer und ist ich er sie mein meine bei von zu zum zur mit auf
    sind um uma da dos na nas em ele ela meu minha sou de di che sono della het een ik
    cual donde cuando quel quelle quand welche welcher wann wo wer wie qual onde quando muito sehr
""")
"""Of Spanish, French, German, Portuguese, Italian and Dutch, without accents."""

_GRAMMAR = NEGATIONS | FOREIGN_STOP_WORDS
STOP_WORDS = _GRAMMAR | word_set("""
    a about above actually after again all also am an and another any anything anyway are around as at be
    because been before being below between both btw but by can could currently did do does doing done down
    during each else etc even ever fyi for from further get gets getting go goes going gone gonna got gotten
    had has have having he hello her here hers herself hey hi him himself his how however i if im in indeed
    into is it its itself just kind let lot lots many me might mine more most much must my myself now of off
    oh ok okay on once only onto or other our ours ourselves out over own per please pretty quite rather
    really recently s same shall she should since so some something such than thank thanks that the their
    theirs them themselves then there these they thing things this those though through to too toward
    towards under until up upon us very via was way we well went were what when where whether which while
    who whom whose why will with within would wow yeah yep yes yet you your yours yourself
""")

FRAMING_WORDS = word_set("""
    user users customer client said says say mention mentions mentioned stated states told tells noted
    usuario usuaria cliente utilisateur utilizador nutzer benutzer kunde kunden kundin utente
    shared shares expressed expresses indicated reported reports remember according
""")
"""How facts speak of their owner, where the owner would just say "I"."""

NUMBERS = {
    word: number
    for number, word in [
        *enumerate(
            "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen".split()
        ),
        *enumerate("fifteen sixteen seventeen eighteen nineteen".split(), 15),
        *zip(
            range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety".split(), strict=True
        ),
        *enumerate(
            "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split(), 1
        ),
        (2, "twice"),
        (12, "dozen"),
    ]
}
SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}

CALENDAR = _heads("""
    january jan, february feb, march, april apr, june jun, july jul, august aug, september sep sept,
    october oct, november nov, december dec, monday mon, tuesday tue tues, wednesday, thursday thu thurs,
    friday fri, saturday, sunday
""")

VERB_FORMS = _heads("""
    eat ate eaten, become became, begin began begun, break broke broken, bring brought, build built,
    buy bought, catch caught, choose chose chosen, come came, draw drew drawn, drink drank drunk,
    drive drove driven, fall fell fallen, feed fed, feel felt, find found, fly flew flown flying flies,
    forget forgot forgotten, give gave given, grow grew grown, hear heard, hold held, keep kept,
    know knew known, learn learnt, leave left, lose lost, make made, meet met, pay paid, ride rode ridden,
    run ran, see saw seen, sell sold, send sent, sing sang sung, sit sat sitting,
    sleep slept, speak spoke spoken,
    spend spent, stand stood, swim swam swum, take took taken, teach taught, think thought,
    throw threw thrown, understand understood, wake woke woken, wear wore worn, win won,
    write wrote written
""")

BASE_FORMS = (
    CALENDAR
    | VERB_FORMS
    | _heads("""
    child children, person people, foot feet, man men, woman women,
    die died death dead, color colour, colors colours, favorite favourite fave fav, center centre,
    gray grey, organize organise, street st, avenue ave, road rd, apartment apt, doctor dr,
    kilogram kg kilo kilos, kilometer km kilometre kilometres, minute min mins, hour hr hrs,
    dollar usd bucks, euro eur, television tv, information info
""")
)

SYNONYMS = _heads("""
    mother mom mum mommy mama, father dad daddy papa, grandmother grandma granny, grandfather grandpa,
    child kid kiddo, husband hubby, friend buddy pal, family fam, colleague coworker teammate,
    manager boss supervisor, dog puppy pup doggo, cat kitten kitty, car automobile vehicle, bicycle bike,
    flight fly plane airplane, seat sit,
    photo picture pic photograph, movie film, phone telephone cellphone,
    apartment flat, buy purchase, like love enjoy adore fond, dislike hate detest,
    prefer preference preferably, live reside, move relocate, allergy allergic, begin start, finish complete,
    job occupation profession, work employed, company firm employer, shop store, vacation holiday,
    trip journey travel, parcel package shipment, deliver delivery ship, refund reimburse, cost price,
    big large huge, small little tiny, happy glad, sick ill, doctor physician, medicine medication meds,
    contact reach, reply answer respond response, short brief concise, want wish, need require,
    help assist, choose pick select, fix repair, book reserve reservation, show display, talk speak chat,
    vegetarian veggie, university college uni, earn income, always invariably, marry wedding married marriage,
    competition contest, fast quick, tough hard difficult, important vital crucial essential,
    thankful grateful, tournament tourney
""")
"""Words that people use for one another. Each is compared by its stem."""


# The tables by which `statements` reads a sentence.

SPEAKER = word_set("""
    i me my mine myself we our us they their user customer client guest patient member caller tenant student
    traveller traveler passenger shopper subscriber usuario usuaria cliente utilisateur utilizador nutzer
    benutzer kunde kunden kundin utente
""")
"""How a sentence refers to the person whose memory it is."""

PRONOUNS = word_set("he him his she her hers it its you your this these those all some")
DETERMINERS = word_set("a an the my our your his her their")
CONJUNCTIONS = word_set("and or but so because while where which who")
PREPOSITIONS = word_set("to from over than for with by in on at into about before after of as under when")

AUXILIARIES = _heads("""
    be am is are, was were, have has, had, do does, did, get gets, got, go goes, went,
    will shall, would might could should, can, must
""")
"""Verbs that say little by themselves, each under the first form of its tense."""

FILLERS = word_set("""
    always usually generally typically normally often regularly definitely absolutely certainly honestly
    personally truly totally simply basically strongly strictly strict severely severe highly extremely
    frankly obviously clearly still today reminder note remember
    really very just please again quite actually hi hey hello thanks ok okay btw fyi well oh
""")
"""Words that stress a statement and leave it the same statement."""

LIMITERS = word_set("""
    before after above below under up down off out from until if or but too only more most less least few
    fewer rarely seldom hardly barely sometimes occasionally almost nearly maybe perhaps probably possibly
    former formerly previously ex anti against unless except instead longer anymore ago last next half double
    pm he she you your
""")
"""Words that narrow or turn a statement. Two texts say the same only if they have the same of these."""

CHANGE = word_set("""
    now nowadays instead anymore longer new switched changed moved relocated updated upgraded downgraded
    ahora maintenant desormais jetzt inzwischen agora adesso
    increased decreased raised lowered reduced rescheduled postponed replaced became stopped quit
""")
ADDITION = word_set("also another too additional additionally both sometimes")
RELATIVE_TIME = word_set("yesterday today tonight tomorrow last next ago weekend week month year")

PEOPLE = word_set("""
    mother father parent sister brother sibling son daughter child baby wife husband spouse partner girlfriend
    boyfriend grandmother grandfather aunt uncle cousin niece nephew friend colleague manager neighbor
    neighbour roommate family team doctor dog cat pet assistant agent
""")
"""Relatives and companions, whom a statement may be about in place of the speaker."""

KIN = PEOPLE - word_set("family team assistant agent") | word_set("""
    mum mom dad grandma grandpa kid kids children boss coworker flatmate fiance fiancee twin
    madre padre hermana hermano hijo hija esposa esposo marido mujer amigo amiga abuela abuelo novio novia
    mutter vater schwester bruder sohn tochter frau mann freund freundin oma opa chef kollege kollegin
    mere pere soeur sœur frere fils fille femme mari ami amie collegue copain copine
    jefe mae pai irma irmao filho filha avo sorella fratello figlio figlia moglie marito
""")
"""Someone else, if a possessive stands before it. Written without accents."""
OWN = word_set("my our mi mis mein meine meiner meinem meinen mon ma mes meu minha mio mia")
SELF = word_set("i me we us myself yo ich je eu io")
SOMEONE_ELSE = word_set("he she his her who ella er elle ele ela")

AVERSION = word_set("""
    avoid allergic intolerant intolerance free afraid fear phobia refuse skip exclude quit former ban
""")
"""Words that deny without a negation."""

LIGHT = word_set("""
    like want need feel think believe know find see look make take give keep put use try come bring
    start become seem include involve consider describe discuss ask talk plan decide hope mean value
    appreciate experience participate attend engage provide receive interest express emphasize acknowledge
    good great nice new big small best special important significant various different several certain
    specific particular current recent time day life person one type sort part activity event called named
    together especially likely able
""")
"""General words, which a retelling adds or drops freely."""

KINDS_OF_VALUE = word_set("""
    name number code id reference date amount figure value details info normal regular exact right old
""")
"""Words that say what sort of answer is wanted, and not what it is about."""

LIKING = word_set("like dislike prefer favorite favor fan")
CHOICE = word_set("prefer favorite default primary main current usual always")
"""Words that pick one of several."""

ATTRIBUTES = {
    tuple(phrase.split()): group.split(":")[0].strip()
    for group in """
        home: live in/live at/based in/settle in/move to, birthplace: born in,
        employer: work at/work for/work by/job at, job: work as
    """.split(",")
    for phrase in group.split(":")[1].split("/")
}
"""A verb and a preposition that name something of which a person has one at a time."""

# What a slot's name says of its values. A fact may be removed for a newer one only in a slot of one value.

SINGLE = word_set("""
    name nickname address email phone number birthday birthdate age timezone zone manager employer company
    job title role salary budget size weight height plan tier status city country location deadline diet
    wife husband spouse partner doctor dentist landlord username handle pronoun currency rent color
""")
"""What a person or a thing has one of."""

SEVERAL = word_set("""
    allergy intolerance hobby interest like dislike skill language friend colleague sister brother sibling
    child son daughter cousin aunt uncle pet order purchase trip visit goal task todo note tag topic event
    medication condition symptom project preference fact memory general other misc know owns speak
""")
"""What a person has several of."""
