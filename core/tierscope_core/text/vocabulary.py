"""Word lists."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _heads(groups: str) -> dict[str, str]:
    """Map each word of each comma-separated group to the group's first."""
    return {word: group.split()[0] for group in groups.split(",") for word in group.split()}


NEGATIONS = _words("not no never none neither nor nothing nobody without cannot nope")

STOP_WORDS = NEGATIONS | _words("""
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

FRAMING_WORDS = _words("""
    user users customer client said says say mention mentions mentioned stated states told tells noted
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

BASE_FORMS = CALENDAR | _heads("""
    eat ate eaten, become became, begin began begun, break broke broken, bring brought, build built,
    buy bought, catch caught, choose chose chosen, come came, draw drew drawn, drink drank drunk,
    drive drove driven, fall fell fallen, feed fed, feel felt, find found, fly flew flown,
    forget forgot forgotten, give gave given, grow grew grown, hear heard, hold held, keep kept,
    know knew known, learn learnt, leave left, lose lost, make made, meet met, pay paid, ride rode ridden,
    run ran, see saw seen, sell sold, send sent, sing sang sung, sit sat, sleep slept, speak spoke spoken,
    spend spent, stand stood, swim swam swum, take took taken, teach taught, think thought,
    throw threw thrown, understand understood, wake woke woken, wear wore worn, win won,
    write wrote written, child children, person people, foot feet, man men, woman women,
    die died death dead, color colour, colors colours, favorite favourite fave fav, center centre,
    gray grey, organize organise, street st, avenue ave, road rd, apartment apt, doctor dr,
    kilogram kg kilo kilos, kilometer km kilometre kilometres, minute min mins, hour hr hrs,
    dollar usd bucks, euro eur, television tv, information info
""")

SYNONYMS = _heads("""
    mother mom mum mommy mama, father dad daddy papa, grandmother grandma granny, grandfather grandpa,
    child kid kiddo, husband hubby, friend buddy pal, family fam, colleague coworker teammate,
    manager boss supervisor, dog puppy pup doggo, cat kitten kitty, car automobile vehicle, bicycle bike,
    flight plane airplane, photo picture pic photograph, movie film, phone telephone mobile cellphone,
    email mail, apartment flat, buy purchase, like love enjoy adore fond, dislike hate detest,
    prefer preference, live reside, move relocate, allergy allergic, begin start, finish complete,
    job occupation profession, work employed, company firm employer, shop store, vacation holiday,
    trip journey travel, parcel package shipment, deliver delivery ship, refund reimburse, cost price,
    big large huge, small little tiny, happy glad, sick ill, doctor physician, medicine medication meds,
    contact reach, call ring, reply answer respond response, short brief concise, want wish, need require,
    help assist, choose pick select, fix repair, book reserve reservation, show display, talk speak chat,
    vegetarian veggie, university college uni, earn income, marry wedding married marriage,
    competition contest, fast quick, tough hard difficult, important vital crucial essential,
    thankful grateful, tournament tourney
""")
"""Words that people use for one another. Each is compared by its stem."""
