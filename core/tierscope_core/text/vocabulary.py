"""English word lists, as the words are written. `terms` and `claims` read texts by them."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _heads(groups: str) -> dict[str, str]:
    """Map each word of each comma-separated group to the group's first."""
    return {word: group.split()[0] for group in groups.split(",") for word in group.split()}


BARE_CONTRACTIONS = word_set("dont doesnt didnt isnt arent wasnt werent hasnt havent cant wont wouldnt")

NEGATIONS = BARE_CONTRACTIONS | word_set("""
    not no never none neither nor nothing nobody without cannot nope
    nicht kein keine keinen keinem keiner nie niemals ohne ne pas jamais sans nunca nao não non niet geen
    nooit inte ikke не нет никогда без değil
""")

STOP_WORDS = NEGATIONS | word_set("""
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

SELF = word_set("i im me my mine myself user customer client")

FILLERS = word_set("""
    always usually generally typically normally often regularly definitely absolutely certainly honestly
    personally truly totally simply basically strongly strictly strict severely severe highly extremely
    frankly obviously clearly still today reminder note remember
""")
"""Words that stress a statement, and leave it the same statement."""

LIKING = word_set("like prefer favorite favor fan choose")

QUALIFIERS = word_set("""
    dislike avoid refuse reject decline deny cancel fail lose miss lack forget against anti ex former formerly
    previously ago rarely seldom hardly barely sometimes occasionally almost nearly less least few fewer
    free allergy intolerant afraid fear scared tired sick bad worst wrong false fake pretend joke doubt maybe
    perhaps probably possibly wish want hope plan try consider unless except instead longer anymore end pm
    last next half double unable
""")
"""One of these, added to a statement, makes it another."""

OTHERS = word_set("""
    mother father parent sister brother sibling son daughter child baby wife husband spouse partner girlfriend
    boyfriend grandmother grandfather aunt uncle cousin niece nephew friend colleague manager neighbor
    neighbour roommate family team doctor dog cat pet assistant agent everyone someone people
""")
"""Those whom a statement may be about, in place of the speaker."""

TURNING_WORDS = word_set("""
    before after above below under up down off out from until if might could should or but too only you your
""")
"""Stop words that two texts must share to say the same."""

RELATIONS = word_set("to from over than for with by in on at into about before after of")

RIVAL_WORDS = tuple(
    tuple(map(word_set, rivals.split("/")))
    for rivals in ("he him his/she her hers", "am im is are/was were/will", "all/some", "this these/those")
)
"""Stop words of which a text may leave out any, but may not put one for another."""

OPPOSITES = tuple(
    tuple(pair.split("/"))
    for pair in """
        like/dislike prefer/dislike prefer/avoid like/avoid enable/disable accept/reject allow/forbid
        early/late hot/cold light/dark long/short big/small formal/informal single/married buy/sell
    """.split()
)

ONE_AT_A_TIME = word_set("live move name born employer")
"""What a person has one of, so that a new value replaces the old."""
