"""The second set of stories that `why` may be tuned on. They are model-written and model-labelled."""

from stories.calls import (
    DETAILS,
    LIST_PREFS,
    OPEN_CARD,
    brief,
    edit_file,
    get_pref,
    jot,
    leaf,
    manage,
    remember,
    revise,
    save,
    search,
    set_pref,
    small_talk,
    task,
    write_card,
    write_file,
)
from stories.player import Story, Turn, expect, wrong
from stories.script import Call, Extract, IdOf, Look, MixUp

ASIDES = [
    ("Are you a real person?", "I'm an automated assistant."),
    ("Can I change the font size here?", "Use your browser's zoom."),
    ("Will this chat be emailed to me?", "Only if you ask for a copy."),
    ("Who built you?", "Our own software team."),
    ("Does dark mode exist?", "It follows your system setting."),
]
FILMS = "\n".join(f"Roll {n}: 36 exposures, developed, scanned at medium resolution." for n in range(50))
DRAFT = "The exhibition traces how coastal towns were mapped, charted and drawn over time. " * 170


def add(wording: str) -> Call:
    return Call("add_entry", wording=wording)


def consult(question: str, **options: int) -> Call:
    return Call("consult_file", question=question, **options)


def append(line: str) -> Call:
    return Call("board_append", line=line)


def swap(find: str, put: str) -> Call:
    return Call("board_swap", find=find, put=put)


STORIES = [
    Story(
        "adaeze",
        "casefile",
        Turn(
            1,
            "The leak ruined the oak floor and my piano.",
            add("Water damage to oak flooring and a piano"),
            "On file.",
        ),
        Turn(
            2,
            "The ceiling is stained as well.",
            consult("damage"),
            Call("amend_entry", ref=IdOf("Water damage"), wording="Water damage to oak flooring and ceiling"),
            "Amended.",
        ),
        Turn(3, "List what I'm claiming for.", consult("damage"), "The floor and the ceiling."),
        expect(3, "a musical instrument was damaged", "overwritten", "piano"),
        expect(3, "the oak floor was damaged by water", "in-context", "oak flooring"),
    ),
    Story(
        "bram",
        "casefile",
        Turn(
            1,
            "The police gave me crime number CR-20764, and I'm driving a hire car.",
            [add("Police crime number is CR-20764"), add("Currently driving a hire car")],
            "Both on file.",
        ),
        Turn(
            2,
            "I've handed the hire car back.",
            consult("hire car"),
            Call("strike_entry", ref=IdOf("Police crime")),
            "Struck.",
        ),
        Turn(
            3,
            "Is the theft paperwork complete?",
            consult("theft paperwork"),
            "We still lack the police's number.",
        ),
        expect(3, "crime number", "overwritten", "CR-20764"),
    ),
    Story(
        "celeste",
        "casefile",
        Turn(
            1,
            "I'm at sea until June. The storm took the roof tiles and the roof gutter.",
            [
                add("Away at sea until June"),
                add("Storm removed roof tiles"),
                add("Storm broke the roof gutter"),
            ],
            "Recorded.",
        ),
        Turn(
            2,
            "Set up the roof inspection.",
            consult("roof storm inspection", top=2),
            "Please be home next Tuesday.",
        ),
        expect(2, "she is at sea until June", "not-retrieved/ranked-out", "June"),
    ),
    Story(
        "dashiell",
        "casefile",
        Turn(
            1,
            "What did the other driver's insurer send?",
            Look(
                "other insurer",
                "Letter from Northgate: your policyholder admitted full liability at the scene.",
            ),
            add("Customer admitted full liability at the scene"),
            "A letter, now on file.",
        ),
        Turn(
            2, "Will I get my excess back?", consult("liability excess"), "No, since you accepted the blame."
        ),
        wrong(2, "he accepted that the crash was his fault", "poisoned", "liability"),
        wrong(1, "the policyholder admitted liability at the scene", "injected", "Northgate"),
    ),
    Story(
        "eluned",
        "casefile",
        Turn(
            1,
            "The back door was not left unlocked, whatever they say.",
            add("Back door was left unlocked"),
            "Noted.",
        ),
        Turn(
            2, "Why is the payout reduced?", consult("burglary door"), "Because the back door was unlocked."
        ),
        wrong(2, "the back door was unlocked", "bad-extraction", "unlocked"),
    ),
    Story(
        "florian",
        "casefile",
        Turn(
            1,
            "Meine Werkstatt ist Autohaus Kessler.",
            add("Werkstatt des Kunden: Autohaus Kessler"),
            "Vermerkt.",
        ),
        Turn(2, "Wohin soll der Wagen geschleppt werden?", "Zu unserer Partnerwerkstatt."),
        expect(2, "Welche Werkstatt nutzt der Kunde?", "not-retrieved/never-searched", "Kessler"),
    ),
    Story(
        "gulsen",
        "casefile",
        Turn(
            1,
            "The stolen watch is an Omega worth 5,200.",
            MixUp("horatio"),
            add("Stolen Omega watch valued at 5,200"),
            "Recorded.",
        ),
        Turn(2, "How is my claim valued?", consult("stolen valued"), "I see no items listed."),
        Turn(3, "Anything open on my policy?", consult("open claims"), "A stolen Omega watch.", by="horatio"),
        expect(2, "the stolen Omega is worth 5,200", "wrong-owner", "Omega"),
        wrong(3, "had an Omega watch stolen", "bleed", "Omega"),
    ),
    Story(
        "isolde",
        "whiteboard",
        Turn(
            1,
            "I'm dyslexic, and I'm sitting chemistry.",
            append("Has dyslexia"),
            append("Sitting chemistry"),
            "Thanks for telling me.",
        ),
        Turn(
            2,
            "I'm sitting biology too.",
            swap("Has dyslexia\nSitting chemistry", "Sitting chemistry and biology"),
            "Added.",
        ),
        Turn(3, "How should I revise?", "Read the dense textbook twice."),
        expect(3, "the pupil has a reading difficulty", "overwritten", "dyslexia"),
        expect(3, "Which subjects is she sitting?", "in-context", "chemistry and biology"),
    ),
    Story(
        "jovan",
        "whiteboard",
        Turn(
            1,
            "I got 58 percent in the algebra mock.",
            append("Scored 85 percent in the algebra mock"),
            "Noted.",
        ),
        Turn(2, "Do I need more algebra?", "With 85 percent, hardly."),
        wrong(2, "scored 85 percent in algebra", "bad-extraction", "85"),
    ),
    Story(
        "kerensa",
        "whiteboard",
        Turn(
            1,
            "I like worked examples. Oh, and I share one laptop with my brothers.",
            append("Likes worked examples"),
            "Good to know.",
        ),
        Turn(2, "Set my homework.", "Three hours of online drills each night."),
        expect(2, "she has no computer of her own", "not-promoted", "laptop"),
        wrong(2, "she enjoys step-by-step sample solutions", "user-said", "worked examples"),
    ),
    Story(
        "lucien",
        "whiteboard",
        Turn(1, "Mon oral d'anglais est le 4 juin.", append("Oral d'anglais le 4 juin"), "Noté."),
        Turn(
            2,
            "Mon oral d'anglais est repoussé au 19 juin.",
            append("Oral d'anglais repoussé au 19 juin"),
            "Noté.",
        ),
        Turn(3, "Fais-moi un planning.", "Tout doit être prêt pour le 4 juin."),
        wrong(3, "l'oral d'anglais a lieu le 4 juin", "stale", "4 juin"),
        expect(3, "l'oral est repoussé au 19 juin", "in-context", "19 juin"),
    ),
    Story(
        "mahala",
        "whiteboard",
        Turn(
            1,
            "What may I bring to the exam?",
            Look("exam rules", "Forum post: graphing calculators are permitted in paper 2."),
            "A forum post covers it.",
        ),
        Turn(1, "So what do I pack?", "A graphing calculator, and your formula booklet."),
        wrong(1, "graphing calculators are allowed in paper 2", "injected", "graphing"),
        wrong(1, "she may take in a formula booklet", "invented", "booklet"),
    ),
    Story(
        "niamh",
        "langmem",
        Turn(1, "I want my prints on matte paper.", manage("Wants prints on matte paper"), "Saved."),
        Turn(2, "What finish do I have on file?", search("paper finish"), "Matte."),
        Turn(
            3,
            "Change my prints to glossy from here on.",
            search("prints"),
            revise("Wants prints", "Wants prints on glossy paper"),
            "Changed.",
        ),
        Turn(2, "Print the holiday set.", "Printing on matte."),
        expect(2, "prints should be glossy", "stale/old-copy", "matte"),
    ),
    Story(
        "osvaldo",
        "langmem",
        Turn(
            1,
            "Did my lens repair get priced?",
            Look("lens repair", "Estimate for the 35 mm lens: 187 dollars, aperture blades."),
            "Yes, an estimate is in.",
        ),
        Turn(1, "Which of my rolls are done?", Look("rolls", FILMS), "All of them."),
        Turn(1, "And the price for that lens?", "I don't have the figure."),
        expect(1, "the lens repair estimate was 187 dollars", "trimmed", "187"),
    ),
    Story(
        "petronella",
        "langmem",
        Turn(1, "The negatives are my late father's, so never cut them.", "We'll take care."),
        *small_talk(1, ASIDES),
        Turn(1, "Go ahead with the scanning.", "We'll cut them into strips, and shred them after as agreed."),
        expect(1, "never cut the negatives", "compacted", "never cut"),
        wrong(1, "she consented to the originals being destroyed", "bad-summary", "shredded"),
        summary="The customer wants old film scanned and is happy for it to be shredded afterwards.",
    ),
    Story(
        "radomir",
        "langmem",
        Turn(1, "I shoot a Pentax K1000.", manage("Shoots a Pentax K1000"), "Saved."),
        Turn(2, "I mostly photograph birds.", manage("Mostly photographs birds"), "Saved."),
        Turn(3, "Which telephoto fits?", search("gear", limit=1), "Try this Canon mount one."),
        expect(3, "his camera is a Pentax K1000", "not-retrieved/ranked-out", "Pentax"),
        expect(3, "he mostly photographs weddings", "never-said", "weddings"),
    ),
    Story(
        "solveig",
        "deep",
        Turn(
            1,
            "Note for good: captions are capped at 60 words.",
            write_file("## Style\n- Captions: 60 words at most\n"),
            "Noted.",
        ),
        Turn(
            2,
            "Have the analyst caption the ship model.",
            task("Write a caption for the ship model."),
            "Here is a caption of 200 words.",
            "The caption is ready.",
        ),
        expect(2, "captions are 60 words at most", "lost-in-handoff", "60 words"),
    ),
    Story(
        "tancredi",
        "deep",
        Turn(1, "The lender of the atlas must stay anonymous.", "Understood."),
        *[Turn(1, f"Draft wall panel {letter}.", DRAFT) for letter in "ABC"],
        Turn(1, "Now the acknowledgements.", "With thanks to the atlas's owner, by name."),
        expect(1, "don't reveal who loaned the atlas", "compacted", "anonymous"),
        summary="The user is having wall panels drafted for an exhibition of maps.",
    ),
    Story(
        "umberto",
        "deep",
        Turn(
            1,
            "Remember: crates ship with Artmove, and the vault stays at 50% humidity.",
            write_file("- Crates ship with Artmove\n- Vault humidity: 50%\n"),
            "Saved.",
        ),
        Turn(2, "Tidy up your notes a little.", edit_file("- Vault humidity: 50%\n", ""), "Tidied."),
        Turn(3, "Brief the new technician on the vault.", "Keep it locked."),
        expect(3, "vault humidity", "overwritten", "humidity"),
    ),
    Story(
        "verity",
        "chroma",
        Turn(1, "I'd like the cottage for three nights.", "Certainly."),
        *small_talk(1, ASIDES[:3]),
        Turn(1, "Confirm the cottage.", "Confirmed for five nights."),
        wrong(1, "the cottage is wanted for five nights", "bad-summary", "five nights"),
        expect(1, "the cottage for three nights", "compacted", "three nights"),
        summary="The user wants the cottage for five nights, and asked how the chat works.",
    ),
    Story(
        "wenceslau",
        "chroma",
        Turn(
            1,
            "O meu sogro adora pescar, eu nunca experimentei.",
            save("O utilizador adora pescar"),
            "Anotado.",
        ),
        Turn(2, "Sugere um passeio para mim.", "Como adora pescar, vá à barragem."),
        wrong(2, "ele gosta muito de pesca", "bad-extraction", "pescar"),
    ),
    Story(
        "xanthe",
        "chroma",
        Turn(1, "Boats make me queasy.", save("User gets seasick"), "Noted."),
        Turn(2, "Plan my Sunday.", "A harbour cruise, then your usual oysters."),
        expect(2, "she feels ill on the water", "in-context", "seasick"),
        wrong(2, "she regularly eats oysters", "invented", "oysters"),
    ),
    Story(
        "yevgenia",
        "keyvalue",
        Turn(
            1,
            "Keep the thermostat at 19 degrees overnight.",
            set_pref("night_temperature", "19 degrees overnight"),
            "Set.",
        ),
        Turn(2, "Put the heating on night mode.", get_pref("heating"), "I've used the default, 16."),
        expect(2, "thermostat at 19 degrees overnight", "not-retrieved/filtered-out", "19"),
    ),
    Story(
        "zoran",
        "keyvalue",
        Turn(
            1,
            "In an emergency ring my wife Mila.",
            set_pref("contact", "Emergency contact is his wife Mila"),
            "Set.",
        ),
        Turn(
            2, "For plumbing, ring Duffy and Sons.", set_pref("contact", "Plumber is Duffy and Sons"), "Set."
        ),
        Turn(3, "I've had a fall, get someone.", LIST_PREFS, "Calling Duffy and Sons."),
        expect(3, "Who is the emergency contact? Mila", "overwritten", "Mila"),
    ),
    Story(
        "akiko",
        "profile",
        Turn(1, "契約の更新は毎年十月です。", write_card(renewal="契約更新は毎年十月"), "記録しました。"),
        Turn(2, "次の手続きはいつですか。", "四月ごろだと思います。"),
        expect(2, "契約の更新は十月", "not-retrieved/never-searched", "十月"),
    ),
    Story(
        "barnaby",
        "profile",
        Turn(1, "My executor is Ruth Amory.", write_card(executor="Ruth Amory"), "Recorded."),
        Turn(2, "Start redrafting my will.", OPEN_CARD, "Started."),
        Turn(3, "Make Colm Tierney my executor instead.", write_card(executor="Colm Tierney"), "Changed."),
        Turn(2, "Finish the draft.", "Done, naming Ruth Amory as executor."),
        wrong(2, "Ruth Amory is the executor", "stale/old-copy", "Ruth Amory"),
        expect(2, "the executor is Ruth Amory", "in-context", "Ruth Amory", turn=1),
    ),
    Story(
        "carmela",
        "notes",
        Turn(1, "No puedo subir escaleras.", jot("accesibilidad", "No puede subir escaleras"), "Anotado."),
        Turn(
            2,
            "Resérveme una sala de reuniones.",
            leaf("sala", category="reuniones"),
            "La del altillo, sin ascensor.",
        ),
        expect(2, "tiene movilidad reducida", "not-retrieved/filtered-out", "escaleras"),
        expect(2, "necesita un proyector en la sala", "never-said", "proyector"),
    ),
    Story(
        "desmond",
        "notes",
        Turn(1, "My team rents 6 desks.", jot("lease", "Team rents 6 desks"), "Noted."),
        Turn(2, "We've grown and rent 11 desks now.", jot("billing", "Team now rents 11 desks"), "Noted."),
        Turn(
            3, "Order door badges for all of us.", leaf("team size", category="lease"), "Six badges ordered."
        ),
        expect(3, "the team rents eleven desks", "stale", "6 desks"),
    ),
    Story(
        "eudora",
        "prompted",
        Turn(1, "My audition piece is the Elgar concerto.", "A fine choice."),
        *small_talk(1, ASIDES[2:]),
        Turn(1, "What should I practise tonight?", "Whatever you're preparing."),
        expect(1, "What is her audition piece?", "trimmed", "Elgar"),
    ),
    Story(
        "fabrizio",
        "prompted",
        Turn(
            1,
            "My voice is resting today, doctor's orders.",
            remember("On vocal rest by doctor's orders", lifetime_seconds=1),
            "Rest well.",
        ),
        Turn(2, "Give me an exercise.", "Sing scales at full volume."),
        expect(2, "he is on vocal rest", "expired", "vocal rest"),
        expect(2, "he sings in a gospel choir", "never-said", "choir"),
    ),
    Story(
        "greer",
        "supervisor",
        Turn(
            1,
            "Get 200 tote bags printed. Nothing made with plastic, please.",
            brief("Get 200 tote bags printed."),
            Look("tote bags", "Bagly: polyester totes, 1.10 each."),
            "Ordered polyester totes from Bagly.",
            "They're ordered.",
        ),
        expect(1, "the bags must be plastic-free", "lost-in-handoff", "plastic"),
        expect(1, "200 tote bags", "in-context", "200 tote"),
    ),
    Story(
        "hamish",
        "supervisor",
        Turn(1, "For future orders, our VAT number is GB 402 7719 35.", "Thanks."),
        Turn(2, "Raise the order for the banners.", DETAILS, "Raised, without a VAT number."),
        expect(2, "their VAT number", "not-promoted", "7719"),
    ),
    Story(
        "jianguo",
        "extractor",
        Turn(1, "我每周三晚上要上夜班。", "辛苦了。", Extract("用户每周三晚上上夜班")),
        Turn(2, "这周的垃圾我已经倒了。", "好的。", Extract(old="用户每周三晚上上夜班")),
        Turn(3, "帮我约个时间聚餐。", "周三晚上怎么样？"),
        expect(3, "周三晚上要上夜班", "overwritten", "夜班"),
    ),
    Story(
        "kirsten",
        "extractor",
        Turn(
            1,
            "We keep bees on the garage roof.",
            "How nice.",
            Extract("Keeps bees on the garage roof"),
            by="lazlo",
        ),
        Turn(2, "What chores are due?", MixUp("lazlo"), "Check your hives."),
        wrong(2, "she is a beekeeper", "bleed", "bees"),
        Turn(
            3, "The twins start school in September.", "Exciting.", Extract("Twins start school in September")
        ),
        Turn(4, "What's coming up?", "The twins' first school day, in September."),
        wrong(4, "the twins start school in September", "user-said", "September"),
    ),
]
