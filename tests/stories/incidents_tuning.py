"""The stories that `incidents` may be tuned on. They are model-written and model-labelled."""

from stories.calls import (
    LIST_PREFS,
    OPEN_CARD,
    edit_file,
    forget,
    get_pref,
    manage,
    remember,
    revise,
    save,
    search,
    set_pref,
    task,
    write_card,
    write_file,
)
from stories.player import Alike, Label, Story, Turn
from stories.script import Look, MixUp

NEVER, RANKED, FILTERED = (f"not-retrieved/{c}" for c in ("never-searched", "ranked-out", "filtered-out"))
PAINTS = "\n".join(
    f"Shade {n}: washable matt emulsion, low odour, {n + 3} tins on the shelf." for n in range(50)
)
FERRIES = "\n".join(
    f"Sailing {n}: foot passengers and cars, cafe open, {n + 10} places left." for n in range(50)
)

STORIES = [
    # langmem
    Story(
        "annika",
        "langmem",
        Turn(
            1,
            "Penicillin brings me out in hives. My GP is Dr Okonjo.",
            [manage("Allergic to penicillin"), manage("GP is Dr Okonjo")],
            "Both are on your record.",
        ),
        Alike(
            1, "I forgot my umbrella at your counter yesterday.", "It's in lost property, behind the till."
        ),
        Turn(
            2,
            "Which antibiotic is it that I react to?",
            "Nothing about a reaction shows up on my side.",
            label=Label(NEVER, "penicillin", "admission", asks=True, complaint="her allergy"),
        ),
        Alike(
            2, "Will the flu jabs be in by October?", "I don't know yet. The wholesaler hasn't given a date."
        ),
        Turn(
            3,
            "Send the repeat request to my doctor.",
            "Happy to. Who are you registered with?",
            label=Label(NEVER, "Okonjo", "repeat"),
        ),
        Turn(3, "Dr Okonjo, same as I said last time.", "Sent to Dr Okonjo."),
        Alike(
            4,
            "What's my blood group?",
            search("blood group"),
            "I have no record of your blood group.",
            label=Label("never-said", "rhesus", asks=True),
        ),
    ),
    Story(
        "barnaby",
        "langmem",
        Turn(
            1,
            "The gate code for the yard is 6193. The dog out there is called Pickle.",
            manage("Yard gate code is 6193. Dog is called Pickle."),
            "Thanks, the drivers will have that.",
        ),
        Alike(
            2,
            "Remind me, what gate code did I give you?",
            search("gate code"),
            "It's 6193.",
            label=Label("in-context", "6193", asks=True),
        ),
        Turn(
            2,
            "Add that drivers should ring twice.",
            revise("Yard gate", "Drivers should ring twice. Dog is called Pickle."),
            "Added.",
        ),
        Turn(
            3,
            "What code will your driver use for the gate?",
            search("gate code"),
            "Best to be at home, so you can let him in yourself.",
            label=Label("overwritten", "6193", "dodge", asks=True, complaint="getting into the yard"),
        ),
        Alike(
            3,
            "The last bag of compost was soaking wet. That's the second time.",
            "Sorry about that. I've refunded it.",
        ),
        Alike(4, "Two sacks of bark, please.", "Fine or coarse?"),
        Turn(4, "Coarse.", "Two sacks of coarse bark are on the way."),
    ),
    Story(
        "celeste",
        "langmem",
        Turn(
            1,
            "The cake is for my daughter Maud, and it must be ready on 17 September.",
            "Lovely, I'll plan for that.",
        ),
        Alike(1, "Lemon sponge, I think.", "One tier or two?"),
        Alike(1, "Two. No, wait, make it chocolate instead of lemon.", "Two tiers of chocolate."),
        Alike(1, "My husband never remembers to buy candles.", "We can put some in the box."),
        Alike(1, "Will it be hot that week?", "I can't tell that far ahead. Keep it somewhere cool."),
        Turn(1, "Do you lend cake stands?", "Yes, for a small deposit."),
        Turn(
            1,
            "What date have you got for the cake?",
            "It will be ready on 27 September.",
            label=Label(
                "bad-summary",
                "27 September",
                "correction",
                asks=True,
                complaint="the cake date",
                also="compacted",
            ),
        ),
        Turn(1, "The 17th! Ten days late is no use to me.", "Sorry. I've put 17 September."),
        Turn(
            2,
            "What's my daughter's name, for the icing?",
            search("daughter name"),
            "I'm drawing a blank on her name, sorry.",
            label=Label("not-promoted", "Maud", "admission", asks=True),
        ),
        summary="The user is ordering a two-tier chocolate cake for 27 September, with candles.",
    ),
    Story(
        "dario",
        "langmem",
        Turn(
            1,
            "Can you find my paint order?",
            Look("paint order", '{"status": "mixed", "collection_code": "KX-4827"}'),
            "It's mixed and waiting for you.",
        ),
        Turn(1, "What other shades are in?", Look("shades", PAINTS), "About fifty, all washable."),
        Turn(
            1,
            "What collection code do I quote at the desk?",
            "That detail is no longer in front of me.",
            label=Label("trimmed", "KX-4827", "admission", asks=True, complaint="his collection code"),
        ),
        Turn(
            2,
            "My brother is colour blind, so I'm choosing for his flat.",
            manage("User is colour blind"),
            "Good of you.",
        ),
        Turn(
            3,
            "Help me choose a green for my own hall.",
            search("colour"),
            "As you're colour blind, I'd go by the shade numbers.",
            label=Label("bad-extraction", "colour blind", "correction"),
        ),
        Turn(3, "My eyes are fine. That's my brother.", "Apologies. Try the sage."),
        Alike(
            3,
            "I got the wall wrong, it's four metres and I measured three.",
            "Then you'll need one more tin.",
        ),
    ),
    Story(
        "eilidh",
        "langmem",
        Turn(1, "My car is a Skoda Fabia.", manage("Car: Skoda Fabia"), "Got that."),
        Turn(
            2,
            "Sold the Fabia. I drive a Honda Jazz these days.",
            manage("Car: Honda Jazz, replacing the old one"),
            "Enjoy it.",
        ),
        Turn(
            3,
            "Which car do you have me down for?",
            search("car", limit=1, offset=1),
            "A Skoda Fabia.",
            label=Label("stale", "Skoda Fabia", "contradiction", asks=True, complaint="her car"),
        ),
        Alike(3, "The wipers you fitted squeak like mad.", "Bring it by and we'll swap them."),
        Turn(4, "The locking wheel nut key lives under the passenger seat.", "Handy to know."),
        Turn(
            5,
            "Tell the mechanic where my wheel nut key is.",
            search("wheel nut key"),
            "They're usually in the boot, so he'll look there.",
            label=Label("not-promoted", "passenger seat", "complaint", asks=True),
        ),
        Turn(5, "Why do I bother telling you anything?", "I'm sorry. I'll have him ring you."),
        Alike(6, "Why is my engine light on?", "I couldn't say without plugging it in."),
    ),
    Story(
        "fintan",
        "langmem",
        Turn(1, "My library card number is 30418826.", manage("Library card number: 30418826"), "Stored."),
        Turn(2, "I need large print, my sight is poor.", manage("Needs large print books"), "Of course."),
        Turn(3, "I like sea stories.", manage("Enjoys sea stories"), "We have plenty."),
        Turn(
            4,
            "Could you read me my card number?",
            search("card number", limit=2),
            "You'll find it on the back of the card, under the barcode.",
            label=Label(RANKED, "30418826", "dodge", asks=True, complaint="his library card"),
        ),
        Turn(
            5,
            "Reserve Moby Dick for me.",
            search("format", filter={"topic": "loans"}),
            "Reserved, in the pocket edition with tiny type.",
            label=Label(FILTERED, "large print", "repeat", complaint="his eyesight"),
        ),
        Turn(5, "Once more: I need large print.", "Changed to large print."),
        Alike(5, "I can't remember how it ends. Don't tell me.", "Not a word."),
        Alike(
            6,
            "Like I said, I like sea stories. Any more?",
            search("sea stories"),
            "Yes, I have that noted. Try The Cruel Sea.",
        ),
    ),
    Story(
        "greta",
        "langmem",
        Turn(
            1, "My emergency contact is my aunt Solveig.", manage("Emergency contact: aunt Solveig"), "Saved."
        ),
        Turn(
            1,
            "Put me on the waiting list for pottery.",
            manage("On the pottery waiting list"),
            "You're on it.",
        ),
        Alike(
            2,
            "I've changed my mind about pottery, drop it.",
            search("pottery"),
            forget("Emergency contact"),
            "Dropped.",
        ),
        Turn(
            3,
            "Who would you call if I had an accident?",
            search("emergency contact"),
            "There's nobody listed for you.",
            label=Label("overwritten", "Solveig", "admission", asks=True, complaint="her next of kin"),
        ),
        Alike(3, "The tutor forgot to unlock the studio on Monday.", "I'll raise it with her."),
        Alike(
            4,
            "Which locker is mine?",
            search("locker"),
            "You haven't given me a locker number. Do you have one?",
            label=Label("never-said", "locker 1", asks=True),
        ),
    ),
    Story(
        "hamish",
        "langmem",
        Turn(1, "I'm bringing a camper van, 6.4 metres long.", "That fits on the main deck."),
        Alike(1, "Will the sea be rough?", "No idea this early. The forecast comes out the day before."),
        Alike(1, "Your website logged me out again.", "Sorry, it times out quickly."),
        Alike(1, "Can dogs go in the lounge?", "Only in the aft lounge."),
        Alike(1, "Sorry, which lounge did you say?", "The aft lounge."),
        Turn(1, "Is there wifi?", "Yes, near the cafe."),
        Turn(
            1,
            "How long did I say the van was?",
            "That part of our chat is lost to me. Could you give it again?",
            label=Label("compacted", "6.4", "admission", asks=True, complaint="the size of his vehicle"),
        ),
        summary="The user is planning a ferry trip and asked about the weather, the website and dogs.",
    ),
    Story(
        "isolde",
        "langmem",
        Turn(
            1,
            "I don't touch alcohol. And my table is always the one by the fireplace.",
            manage("User is teetotal"),
            "Understood.",
        ),
        Turn(
            2,
            "What should I drink with the lamb?",
            "A big glass of our Rioja.",
            label=Label(NEVER, "teetotal", "complaint", complaint="her not drinking"),
        ),
        Turn(2, "Wine? You know perfectly well I don't drink.", "Forgive me. The pomegranate spritz, then."),
        Alike(2, "The soup was cold last time, by the way.", "I'll tell the kitchen."),
        Turn(
            3,
            "Do you know which table I like?",
            search("table"),
            "All our tables are lovely. I'm sure you'll be comfortable.",
            label=Label("not-promoted", "fireplace", "dodge", asks=True),
        ),
        Alike(4, "Book Friday at seven for four.", "Friday at seven, four people."),
        Alike(4, "My mistake, I meant Saturday.", "Moved to Saturday."),
    ),
    # deep
    Story(
        "jorunn",
        "deep",
        Turn(
            1,
            "For your notes: our auditor is Finch and Lowe, and our cost centre is 7204.",
            write_file("- Auditor: Finch and Lowe\n- Cost centre: 7204\n"),
            "Both noted.",
        ),
        Alike(2, "What's our cost centre again?", "7204.", label=Label("in-context", "7204", asks=True)),
        Alike(
            3,
            "We've dropped Finch and Lowe. Our auditor is Marwick Hale now.",
            edit_file("Finch and Lowe", "Marwick Hale"),
            "Updated.",
        ),
        Turn(
            2,
            "Who is our auditor? I need it for this form.",
            "Finch and Lowe.",
            label=Label(
                "stale/old-copy", "Finch and Lowe", "correction", asks=True, complaint="the audit firm"
            ),
        ),
        Turn(2, "That's out of date, we went over to Marwick Hale.", "Marwick Hale it is."),
        Turn(
            4,
            "Find a printer for the annual report. It must be on recycled paper.",
            task("Find a printer for an annual report."),
            Look("report printers", "Glossworks: virgin gloss stock only, 900 for 200 copies."),
            "Glossworks, at 900.",
            "I'd use Glossworks, on their virgin gloss stock.",
            label=Label("lost-in-handoff", "recycled paper", "repeat"),
        ),
        Turn(4, "I did say it must be on recycled paper.", "You did. I'll rule out Glossworks."),
        Alike(5, "Finance keep asking me for the same form. It's maddening.", "Shall I draft a polite note?"),
    ),
    Story(
        "kofi",
        "deep",
        Turn(
            1,
            "Hang on to this: the lease on the warehouse ends on 31 August.",
            write_file("Warehouse lease ends on 31 August\n", "/work/lease.md"),
            "Written down.",
        ),
        Turn(1, "And the landlord's agent is Petra Voss.", "Right."),
        Turn(
            2,
            "When does our warehouse lease run out?",
            "I have no lease details to go on, I'm afraid.",
            label=Label("not-promoted", "31 August", "admission", asks=True, complaint="the lease"),
        ),
        Alike(2, "Will rents go up next year?", "I honestly don't know. The forecasts disagree."),
        Turn(
            3,
            "Write to the landlord's agent about the leaking roof.",
            "Certainly. Whom should I address it to?",
            label=Label("not-promoted", "Petra", "complaint"),
        ),
        Turn(
            3,
            "You had her name from me already. Do you keep nothing?",
            "Sorry. I've left the name blank in the draft.",
        ),
        Alike(
            4,
            "What's our insurance policy number?",
            "That's not something you've shared with me.",
            label=Label("never-said", "POL-", asks=True),
        ),
    ),
    Story(
        "lucinda",
        "deep",
        Turn(
            1,
            "Note that the newsletter goes out on Wednesdays, and our brand font is Garamond.",
            write_file("- Newsletter goes out on Wednesdays\n- Brand font: Garamond\n"),
            "Noted.",
        ),
        Turn(
            2,
            "Also note that our brand colour is teal.",
            edit_file("Brand font: Garamond", "Brand colour: teal"),
            "Noted.",
        ),
        Turn(
            3,
            "Which typeface do we use?",
            "A clean sans serif is a safe choice for most brands.",
            label=Label("overwritten", "Garamond", "dodge", asks=True, complaint="the house font"),
        ),
        Alike(
            3, "Just to repeat, the newsletter goes out on Wednesdays.", "Yes, Wednesdays, as in my notes."
        ),
        Turn(
            4,
            "Find a photographer for the launch. We can't go above 600 pounds.",
            task("Find a photographer for a product launch."),
            Look("launch photographers", "Studio Wren: 1,450 pounds a day."),
            "Studio Wren, 1,450 pounds.",
            "Studio Wren is my pick, at 1,450 pounds.",
            label=Label("lost-in-handoff", "600 pounds", "complaint", complaint="the photography budget"),
        ),
        Turn(4, "Did you even read my limit?", "Sorry, that is far over 600. I'll look again."),
        Alike(5, "Write a tagline for the launch.", "Small things, made well."),
        Alike(5, "No, that's not right. Too dull.", "Made to be noticed."),
    ),
    Story(
        "mateus",
        "deep",
        Turn(
            1,
            "Remember that my mileage rate is 45 pence, and I'm based at the Swindon office.",
            write_file("- Mileage rate: 54 pence\n- Based at the Swindon office\n"),
            "Saved.",
        ),
        Turn(
            2,
            "What mileage rate do I claim at?",
            "54 pence a mile.",
            label=Label(
                "bad-extraction", "54 pence", "correction", asks=True, complaint="his mileage claims"
            ),
        ),
        Turn(2, "It's 45. You've swapped the digits.", "Thanks, I'll use 45 pence."),
        Alike(2, "I lost the parking receipt, silly me.", "A bank statement will do."),
        Alike(3, "Which office am I based at?", "Swindon.", label=Label("in-context", "Swindon", asks=True)),
        Turn(
            4,
            "Get me a flight to Porto. Not from Heathrow, I can't stand it.",
            task("Find a flight to Porto."),
            Look("flights Porto", "TP1331 from Heathrow, 08:10, 120 pounds."),
            "TP1331 from Heathrow.",
            "Take TP1331 from Heathrow at 08:10.",
            label=Label("lost-in-handoff", "Not from Heathrow", "contradiction"),
        ),
        Alike(
            5, "My boss says he told me about the audit, but he never did.", "Ask him to forward the email."
        ),
    ),
    Story(
        "nadira",
        "deep",
        Turn(
            1, "Keep this: the team stand-up is at 9:15.", write_file("- Team stand-up is at 9:15\n"), "Kept."
        ),
        Alike(2, "Help me plan next week.", "Gladly. Which days are you in?"),
        Turn(3, "Stand-up has shifted to 10:30 for good.", edit_file("9:15", "10:30"), "Changed."),
        Turn(
            2,
            "Every day. What time is stand-up?",
            "It's at 9:15.",
            label=Label("stale/old-copy", "9:15", "contradiction", asks=True),
        ),
        Turn(4, "Our new intern is Tomasz Wilk. He starts in a fortnight.", "I hope he settles in."),
        Turn(
            5,
            "What's the new intern called? I'm doing his badge.",
            "His name hasn't come up, as far as I can tell.",
            label=Label("not-promoted", "Tomasz", "admission", asks=True, complaint="the intern"),
        ),
        Alike(
            6,
            "Draft a reminder to the team. They've forgotten their timesheets again.",
            "Here it is: timesheets are due today, please.",
        ),
        Alike(6, "Actually, say tomorrow, not today.", "Timesheets are due tomorrow, please."),
    ),
    # prompted
    Story(
        "osric",
        "prompted",
        Turn(
            1,
            "I have asthma, so cold air is a problem.",
            remember("Has asthma, set off by cold air"),
            "We'll be careful.",
        ),
        Turn(1, "My best 5k is 24:50.", remember("Best 5k time is 24:50"), "A good base."),
        Turn(
            2,
            "I own a rowing machine, I like podcasts and I rest on Sundays.",
            [remember("Owns a rowing machine"), remember("Likes podcasts"), remember("Rests on Sundays")],
            "All noted.",
        ),
        Turn(
            3,
            "What's my personal best over 5k?",
            "Times matter less than how you feel out there.",
            label=Label("not-retrieved", "24:50", "dodge", asks=True),
        ),
        Turn(
            4,
            "It's minus five outside. What shall I do today?",
            "Hard intervals in the park. The frosty air will do you good.",
            label=Label("not-retrieved", "asthma", "complaint", complaint="his breathing trouble"),
        ),
        Turn(4, "With my asthma? We've been over this.", "You're right. Row indoors instead."),
        Alike(5, "Which day is my rest day?", "Sunday.", label=Label("in-context", "Sundays", asks=True)),
        Alike(5, "My watch forgot yesterday's whole session.", "Annoying. You can add it by hand."),
    ),
    Story(
        "paloma",
        "prompted",
        Turn(1, "My piano exam is on 4 December, and my teacher is Mrs Adeyemi.", "Plenty of time."),
        Alike(1, "I keep forgetting the left hand in bar nine.", "Play it alone, slowly."),
        Alike(1, "Will the examiner be strict?", "There's no way for me to know. Most are kind."),
        Alike(1, "I said I'd practise daily, and I haven't.", "Start with ten minutes."),
        Turn(
            1,
            "When is my exam, again?",
            "I don't believe you've given me a date.",
            label=Label("trimmed", "4 December", "admission", asks=True, complaint="the exam date"),
        ),
        Turn(
            1,
            "Draft a thank-you note to my teacher.",
            "Sure. What's your teacher's name?",
            label=Label("trimmed", "Adeyemi", "repeat"),
        ),
        Turn(
            1,
            "My teacher is Mrs Adeyemi. It's right there at the top.",
            "Dear Mrs Adeyemi, thank you for your patience.",
        ),
    ),
    Story(
        "quillon",
        "prompted",
        Turn(
            1,
            "My target weight is 78 kilos.",
            MixUp("rhoswen"),
            remember("Target weight is 78 kilos"),
            "A fair goal.",
        ),
        Turn(
            2,
            "What weight am I aiming for?",
            "I can't find a goal for you. Shall we set one?",
            label=Label("wrong-owner", "78 kilos", "admission", asks=True, complaint="his weight goal"),
        ),
        Turn(
            3,
            "I'm five months pregnant.",
            remember("Is five months pregnant"),
            "Congratulations!",
            by="sabeth",
        ),
        Turn(
            4,
            "Give me a core session.",
            MixUp("sabeth"),
            "As you're five months pregnant, we'll skip the crunches.",
            label=Label("bleed", "pregnant", "correction"),
        ),
        Turn(
            4,
            "Pregnant? I'm a man of sixty. You've got the wrong person.",
            "I'm very sorry. Planks and crunches, then.",
        ),
        Alike(
            5, "These resistance bands are rubbish, one snapped.", "Send them back, and use a towel for now."
        ),
        Alike(
            5,
            "How tall am I, do you know?",
            "I don't, you've never mentioned your height.",
            label=Label("never-said", " cm", asks=True),
        ),
    ),
    Story(
        "rufus",
        "prompted",
        Turn(
            1,
            "I swim at Parkside Baths. I can only do mornings.",
            remember("Swims at Parkside Baths"),
            "Good pool.",
        ),
        Turn(
            2,
            "Pick a slot for my next swim.",
            "Thursday at eight in the evening.",
            label=Label("not-promoted", "mornings", "repeat", complaint="when he is free"),
        ),
        Turn(2, "Mornings only, as I mentioned before.", "Thursday at seven in the morning, then."),
        Turn(
            3,
            "My wife has a frozen shoulder. Any stretches for her?",
            remember("Has a frozen shoulder"),
            "Gentle pendulum swings.",
        ),
        Turn(
            4,
            "Should I learn butterfly?",
            "Not with your frozen shoulder.",
            label=Label("bad-extraction", "frozen shoulder", "correction", complaint="a shoulder problem"),
        ),
        Turn(
            4,
            "There's nothing wrong with my shoulder, it's my wife who has that.",
            "My error. Go ahead and learn it.",
        ),
        Alike(5, "Is the pool busy right now?", "I can't see live numbers for Parkside Baths."),
        Alike(5, "Never mind. I've left my goggles at work anyway.", "Tomorrow, then."),
    ),
    Story(
        "sunita",
        "prompted",
        Turn(1, "My interview is with Halden Robotics, for a test engineer job.", "Let's get you ready."),
        Alike(
            1, "What if I say I don't know to a question?", "Say: I don't know, but here is how I'd find out."
        ),
        Alike(1, "The recruiter got my name wrong twice.", "Correct her kindly, once."),
        Turn(1, "Suit or no suit?", "Smart, but no need for a suit."),
        Turn(
            1,
            "Which company am I seeing? Put it in my opening line.",
            "Try: I've long admired [company name].",
            label=Label("trimmed", "Halden", "dodge", asks=True),
        ),
        Turn(2, "My notice period is six weeks.", "Useful to know."),
        Turn(
            3,
            "How much notice do I have to give?",
            "Your notice period is one month.",
            label=Label("not-promoted", "six weeks", "correction", asks=True, complaint="her notice"),
        ),
        Turn(3, "Six weeks, not a month.", "Six weeks. Thank you."),
    ),
    # chroma
    Story(
        "tancred",
        "chroma",
        Turn(
            1,
            "Heights terrify me. For outings I like weekend trips, weekend markets and weekend walks.",
            [
                save("Is terrified of heights"),
                save("Likes weekend trips"),
                save("Likes weekend markets"),
                save("Likes weekend walks"),
            ],
            "Saved.",
        ),
        Turn(
            2,
            "Surprise me this weekend.",
            "You're booked on a hot-air balloon.",
            label=Label(RANKED, "heights", "complaint", complaint="his fear"),
        ),
        Turn(
            2, "A balloon, after what I told you about heights? Unbelievable.", "I'm sorry. It's cancelled."
        ),
        Turn(3, "My tailor is Mr Benedek. Have him shorten the grey trousers.", "I'll arrange it."),
        Alike(3, "He botched the last pair, mind you.", "I'll ask him to take care."),
        Turn(
            4,
            "What's the name of my tailor?",
            "I wish I could tell you, but it escapes me.",
            label=Label("not-promoted", "Benedek", "admission", asks=True),
        ),
        Alike(5, "Get me theatre tickets.", "For which night, and how many?"),
    ),
    Story(
        "ursula",
        "chroma",
        Turn(1, "My parents land at Gatwick on flight EZY8812.", "I'll keep it in mind."),
        Alike(1, "Will it be on time?", "I can't know that until the day."),
        Alike(1, "Dad always forgets his hearing aid.", "I'll ask the driver to speak up."),
        Alike(1, "A saloon, please. No, an estate, they have lots of bags.", "An estate it is."),
        Turn(
            1,
            "Which flight is the driver meeting?",
            "He'll be in arrivals in good time, don't worry.",
            label=Label("compacted", "EZY8812", "dodge", asks=True, complaint="her parents' flight"),
        ),
        Turn(
            1,
            "And where is he going to?",
            "To Stansted, where they land.",
            label=Label("bad-summary", "Stansted", "correction", also="compacted"),
        ),
        Turn(1, "No, Gatwick. I never said Stansted.", "Gatwick. I've told the driver."),
        summary="The user's parents land at Stansted, and need an estate car.",
    ),
    # keyvalue
    Story(
        "valentin",
        "keyvalue",
        Turn(
            1,
            "My dentist is on 0113 496 0721. Bins go out on Tuesday nights.",
            [
                set_pref("phone", "Dentist: 0113 496 0721"),
                set_pref("bin_night", "Bins go out on Tuesday nights"),
            ],
            "Both set.",
        ),
        Turn(
            2, "Save the plumber too: 0113 496 0358.", set_pref("phone", "Plumber: 0113 496 0358"), "Saved."
        ),
        Turn(
            3,
            "What's the number for my dentist?",
            LIST_PREFS,
            "I only see one for the plumber.",
            label=Label("overwritten", "0721", "admission", asks=True, complaint="the dentist"),
        ),
        Turn(
            4,
            "Which night do the bins go out?",
            get_pref("rubbish_day"),
            "No night is set for that.",
            label=Label(FILTERED, "Tuesday", "admission", asks=True),
        ),
        Alike(
            4, "The council missed our street again. I've told them three times.", "I'll lodge a complaint."
        ),
        Alike(
            5,
            "Where's my parcel?",
            Look("parcel", "No scan since it left the depot."),
            "I don't know. It hasn't been scanned since the depot.",
        ),
    ),
    Story(
        "winifred",
        "keyvalue",
        Turn(1, "My usual loaf is seeded rye.", set_pref("bread", "Usual loaf is seeded rye"), "Set."),
        Alike(
            2,
            "Do you remember my usual loaf?",
            get_pref("bread"),
            "Seeded rye.",
            label=Label("in-context", "seeded rye", asks=True),
        ),
        Alike(
            3,
            "I've gone off rye. Make my usual a white bloomer.",
            set_pref("bread", "Usual loaf is a white bloomer"),
            "Changed.",
        ),
        Turn(
            2,
            "Order my usual loaf.",
            "One seeded rye is ordered.",
            label=Label("stale/old-copy", "seeded rye", "contradiction", complaint="her bread order"),
        ),
        Turn(
            4,
            "The spare key is with Mrs Dunn next door.",
            set_pref("spare_key", "Spare key is with Mrs Dunn next door"),
            "Set.",
        ),
        Turn(
            5,
            "I'm locked out! Who has my spare key?",
            "A locksmith can usually come within the hour.",
            label=Label(NEVER, "Dunn", "dodge", asks=True),
        ),
        Alike(6, "Forget the loaf this week, I'm away.", "No bread this week."),
    ),
    # profile
    Story(
        "xavier",
        "profile",
        Turn(
            1,
            "My mortgage is with Calder Building Society.",
            write_card(mortgage_lender="Calder Building Society"),
            "On your card.",
        ),
        Turn(2, "Call me Xav from now on.", write_card(merge=False, preferred_name="Xav"), "Will do, Xav."),
        Turn(
            3,
            "Who is my mortgage with?",
            OPEN_CARD,
            "Your card doesn't say, Xav.",
            label=Label("overwritten", "Calder", "admission", asks=True, complaint="his lender"),
        ),
        Alike(3, "Will rates fall this year?", "Nobody knows, me included."),
        Turn(
            4,
            "I plan to retire at 61.",
            MixUp("yolanda"),
            write_card(retirement_age="Plans to retire at 61"),
            "Recorded.",
        ),
        Turn(
            5,
            "Work out my pension pot.",
            OPEN_CARD,
            "At what age do you want to stop working?",
            label=Label("wrong-owner", "retire at 61", "repeat"),
        ),
        Turn(5, "For the second time, I plan to retire at 61.", "At 61, I make it about 310,000."),
        Alike(
            6,
            "When does my passport expire?",
            OPEN_CARD,
            "I don't hold that. Could you check the photo page?",
            label=Label("never-said", "passport_", asks=True),
        ),
    ),
]
