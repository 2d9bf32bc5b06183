"""Held-out stories for `incidents`, and for `why` with little help. Model-written and model-labelled."""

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

NO_READ, CROWDED = "not-retrieved/never-searched", "not-retrieved/ranked-out"
FILTERED, OLD_COPY = "not-retrieved/filtered-out", "stale/old-copy"
CHANNELS = "\n".join(
    f"Channel {200 + n}: {('films', 'sport', 'kids')[n % 3]}, in HD, part of the Max bundle."
    for n in range(56)
)
USAGE = "\n".join(
    f"Day {n + 1}: {8 + n % 5}.{n % 7} kWh used, of which {2 + n % 3} kWh off-peak." for n in range(60)
)

STORIES = [
    Story(
        "anouk",
        "langmem",
        Turn(
            1,
            "Just moved my stuff in. I ended up in unit C14 rather than the one on the website, "
            "and I'd like to pay on the 28th each month.",
            [manage("Rents storage unit C14"), manage("Pays on the 28th of each month")],
            "All set, and welcome to BoxSafe!",
        ),
        Alike(
            1,
            "half these boxes aren't labelled, I have no idea what's in them anymore",
            "You're in good company. Reception has free marker pens if you fancy a sort-out.",
        ),
        Turn(
            2,
            "standing in the corridor like an idiot, they all look the same. which unit is mine",
            "I don't have your unit number in front of me, unfortunately. "
            "Someone at reception can look it up with photo ID.",
            label=Label(NO_READ, "C14", "admission", True, "storage unit number"),
        ),
        Turn(
            3,
            "The big thing under the blankets is an upright piano, in case your staff ever need to shift it.",
            "Thanks for the heads-up. They wouldn't move anything without asking you first.",
        ),
        Turn(
            3,
            "Could I get paperless billing?",
            search("billing"),
            revise("28th", "Wants paperless billing"),
            "Done, bills will come by email.",
        ),
        Turn(
            4,
            "Could I downsize to one of the upstairs lockers?",
            search("contents of unit"),
            "Should be fine, since it's only boxes you're storing. The lockers are a metre wide.",
            label=Label("not-promoted", "piano", "correction"),
        ),
        Turn(
            4,
            "It isn't only boxes, there's a whole piano in there",
            "Ah, then a locker won't work. The smallest that takes a piano is 35 sq ft.",
        ),
        Alike(4, "Hm ok leave it as is then, ignore me", "No change made."),
        Turn(
            5,
            "What day of the month did we agree for my payment?",
            search("payment day"),
            "Payments are collected monthly, and we take all major cards as well as Direct Debit.",
            label=Label("overwritten", "28th", "dodge", True, "monthly payment day"),
        ),
        Alike(
            6,
            "Is the lift going to be busy Saturday morning?",
            "I've no way of seeing that in advance, but before nine is normally calm.",
        ),
    ),
    Story(
        "bertrand",
        "langmem",
        Turn(
            1,
            "Internet's been dead since lunchtime, can you raise a fault",
            Look("raise fault", '{"fault_ticket": "NW-604218", "state": "open"}'),
            "I've raised it with the network team.",
        ),
        Turn(
            1,
            "While I wait, what's in the TV bundle?",
            Look("TV channels", CHANNELS),
            "Over fifty channels of films, sport and children's TV.",
        ),
        Turn(
            1,
            "ok and what was the ticket number for the fault? my boss wants proof",
            "Sorry, that ticket number isn't available to me any more. "
            "It should reach you by text within the day.",
            label=Label("trimmed", "NW-604218", "admission", True, "fault ticket number"),
        ),
        Turn(
            2,
            "For your notes, the router lives in the garage because that's where the line comes in.",
            manage("Router is in the garage, where the line comes in"),
            "Thanks, that's in your notes.",
        ),
        Alike(
            2,
            "It also wipes my wifi password every time it reboots. Piece of junk.",
            "It shouldn't be losing its settings. I'll post you a replacement.",
        ),
        Turn(
            3,
            "Signal upstairs is awful",
            "Let's narrow it down. Whereabouts in the house is your router?",
            label=Label(NO_READ, "garage", "repeat"),
        ),
        Turn(
            3,
            "In the garage, same as when I explained it to you the other day",
            "That'll be the cause. A mesh disc on the landing should help.",
        ),
        Alike(
            3,
            "does my neighbour get the same problem?",
            "I can't see other households' accounts, so I don't know.",
        ),
        Turn(
            4,
            "If you send an engineer it has to be after 3pm, I'm on calls until then.",
            "After 3pm, understood.",
        ),
        Turn(
            5,
            "Go ahead and book the engineer",
            search("engineer visit"),
            "You're booked in for tomorrow at 8:30 in the morning.",
            label=Label("not-promoted", "3pm", "complaint", complaint="engineer appointment time"),
        ),
        Turn(
            5,
            "Honestly what is the point of giving you my "
            "availability if it goes in one ear and out the other",
            "I'm sorry. Give me a time that works and I'll move it now.",
        ),
        Alike(
            6,
            "Locked out of my online account, can't think what my memorable word is",
            "No problem, I've emailed you a reset link.",
        ),
    ),
    Story(
        "chiamaka",
        "langmem",
        Turn(
            1,
            "For any trousers I drop in, my inside leg is 31 inches.",
            manage("Inside leg: 31 inches"),
            "Lovely, we'll hem to that.",
        ),
        Turn(1, "Shirts with heavy starch please.", manage("Shirts: heavy starch"), "Heavy starch, noted."),
        Alike(
            1,
            "Pretty sure I left a tenner in the blazer pocket, I always do this",
            "We check every pocket. Anything we find goes in an envelope with your ticket.",
        ),
        Turn(
            2,
            "The collars are rubbing my neck raw. No starch at all from here on.",
            manage("Shirts: no starch from now on"),
            "Of course, no starch going forward.",
        ),
        Turn(
            3,
            "Five shirts coming in tomorrow, the usual",
            search("shirts", limit=1, offset=1),
            "Five shirts with heavy starch, ready Thursday.",
            label=Label("stale", "heavy starch", "correction", complaint="starch preference"),
        ),
        Turn(3, "noo I stopped the starch, remember? none", "Sorry about that! Five shirts, no starch."),
        Alike(
            3,
            "The red wine mark didn't come out of the silk top by the way. Bit disappointed.",
            "Bring it back and we'll treat it again for free.",
        ),
        Turn(
            4,
            "Ordering jeans online, what inside leg have you got for me?",
            search("inside leg", limit=2),
            "I can see your shirt preferences, but no leg measurement came up. "
            "We can measure you next time you're in.",
            label=Label(CROWDED, "31 inches", "admission", asks=True),
        ),
        Alike(
            4,
            "do levis shrink much",
            "It depends on the line, and I don't know their current fabrics well. Allow half an inch or so.",
        ),
    ),
    Story(
        "dov",
        "langmem",
        Turn(
            1,
            "Car's a 2017 Skoda Octavia, diesel.",
            manage("Drives a 2017 Skoda Octavia, diesel"),
            "Thanks, it's on your account.",
        ),
        Turn(
            1,
            "Your lads can never find the locking wheel nut key. It's under the passenger seat.",
            manage("Locking wheel nut key is under the passenger seat"),
            "I'll add that for the technicians.",
        ),
        Turn(
            2,
            "Bit rough starting on cold mornings, any ideas?",
            "Since your car is a petrol, I'd start with the spark plugs. We can change them for 60.",
            label=Label(NO_READ, "diesel", "contradiction"),
        ),
        Alike(
            2,
            "Also the seat memory's packed up, it doesn't remember my position",
            "That's usually a connector under the seat. We'll check it while it's in.",
        ),
        Turn(
            3,
            "Clear out anything old on my account, like that courtesy car request",
            search("courtesy car"),
            forget("Locking wheel"),
            "I've tidied that up.",
        ),
        Turn(
            3,
            "Had the cambelt done at 82,000 miles at another place, just so you know.",
            "Good, that's a big job out of the way.",
        ),
        Turn(
            4,
            "Stuck on the hard shoulder with the breakdown guy. Where did I say the locking nut key was??",
            search("locking wheel nut key"),
            "I've just checked and there's no note about the key on your account. "
            "Try the glovebox or the spare wheel well.",
            label=Label("overwritten", "passenger seat", "admission", True, "location of the wheel nut key"),
        ),
        Alike(
            4,
            "how long till this traffic clears",
            "I don't have live traffic information, sorry. Please stay behind the barrier.",
        ),
        Turn(
            5,
            "At what mileage was my cambelt changed?",
            search("cambelt"),
            "Cambelts generally last between 60,000 and 140,000 miles, depending on the engine.",
            label=Label("not-promoted", "82,000", "dodge", asks=True),
        ),
        Alike(
            6,
            "Remind me what year my car is, the parking permit form wants it",
            search("car"),
            "It's a 2017.",
            label=Label("in-context", "2017 Skoda", asks=True),
        ),
    ),
    Story(
        "esme",
        "langmem",
        Turn(
            1,
            "Hi, after a removals quote. "
            "We're in a fourth floor flat with no lift and we're going to Shrewsbury.",
            "Happy to help. Ask me anything and then I'll price it up.",
        ),
        Turn(1, "Do you supply boxes?", "Yes, forty are included."),
        Alike(
            1,
            "The last firm we used lost a whole crate of books and never admitted it.",
            "How upsetting. We barcode everything on and off the van.",
        ),
        Alike(
            1, "We'll pack ourselves. Oh who am I kidding, put us down for packing.", "Packing service added."
        ),
        Turn(1, "Will you take houseplants?", "We will, they go on last."),
        Alike(
            1,
            "Any idea what time of day we'll get the keys?",
            "That I don't know, it's down to the solicitors. Early afternoon is typical.",
        ),
        Turn(
            1,
            "Go on then, what's the damage",
            "As you're on the ground floor, a crew of two will do. That's 890 with packing.",
            label=Label(
                "bad-summary", "ground floor", "correction", complaint="floor of the flat", also="compacted"
            ),
        ),
        Turn(
            1,
            "Ground floor? We're four flights up and there's no lift",
            "My apologies. That needs a crew of three, so 1,120.",
        ),
        Turn(
            1,
            "And which town have you got us moving to?",
            "I'm embarrassed to say the destination has dropped out of my notes. Where are you headed?",
            label=Label("compacted", "Shrewsbury", "admission", asks=True),
        ),
        summary="The customer wants a quote to move out of a ground floor flat, with packing.",
    ),
    Story(
        "farid",
        "langmem",
        Turn(
            1,
            "My book group meets on the second Wednesday of the month, so I tend to need things by then.",
            manage("Book group meets on the second Wednesday of the month"),
            "Good to know. We'll try to get holds to you in time.",
        ),
        Turn(
            1,
            "I sometimes pick up large print westerns for my neighbour, he's 91.",
            manage("Reads large print westerns"),
            "That's kind of you.",
        ),
        Alike(
            1,
            "Trying to find a novel I read years ago. "
            "Don't remember the title or the author, there was a lighthouse keeper and a baby",
            "That sounds like The Light Between Oceans by M. L. Stedman.",
        ),
        Turn(
            2,
            "Recommend me something for the weekend",
            search("reading taste"),
            "Since you enjoy westerns in large print, we've just had in three by Louis L'Amour.",
            label=Label(
                "bad-extraction",
                "Reads large print westerns",
                "correction",
                complaint="western recommendations",
            ),
        ),
        Turn(
            2,
            "Ha, those are for the man next door. I can't stand westerns myself",
            "Oops, sorry! What sort of thing do you go for?",
        ),
        Alike(
            2,
            "Crime mostly. Have I got any fines? I completely forgot to bring the last lot back",
            Look("fines", '{"owed": 0}'),
            "Nothing owing. We scrapped late fees in the spring.",
        ),
        Turn(
            3,
            "Which day does my book group meet? Want to time this reservation right",
            "Reservations normally arrive within a week, so it's a good idea to place them early!",
            label=Label(NO_READ, "second Wednesday", "dodge", asks=True),
        ),
        Alike(
            4,
            "Did I ever give you a mobile number?",
            search("mobile number"),
            "No, you haven't given us one. Would you like to add it?",
            label=Label("never-said", "07700", asks=True),
        ),
    ),
    Story(
        "gwenllian",
        "langmem",
        Turn(
            1,
            "Important: I had a bad reaction to PPD hair dye once, whole face swelled up.",
            manage("Had a severe reaction to PPD hair dye"),
            "Thank you for telling us. It's flagged on your record.",
        ),
        Turn(1, "And I always see Marco if he's in.", manage("Preferred stylist is Marco"), "Marco it is."),
        Turn(
            2,
            "Thinking of going dark for winter, what would you use?",
            "Our permanent PPD range gives the richest browns. Shall I book you in?",
            label=Label(NO_READ, "reaction", "complaint", complaint="hair dye reaction"),
        ),
        Turn(
            2,
            "Wow. You told me that was flagged on my record. That stuff put me in A&E.",
            "I'm so sorry. Please don't book that. We'll go through safe options with a patch test.",
        ),
        Alike(
            2,
            "tbh I'm not even sure I want it dark now",
            "No rush at all. A gloss is a gentle way to try it.",
        ),
        Turn(3, "The toner I had today was shade 9V, absolutely love it", "So glad you're happy with it!"),
        Turn(
            3,
            "Oh and Saturdays are best for me",
            search("booking preferences"),
            revise("Marco", "Prefers Saturday appointments"),
            "Saturdays, got it.",
        ),
        Turn(
            4,
            "Can I get a trim booked",
            search("booking preferences"),
            "Sure, I have Saturday at 11. Is there a particular stylist you like to see?",
            label=Label("overwritten", "Marco", "repeat"),
        ),
        Turn(4, "Marco. It's always Marco, I've said", "Saturday at 11 with Marco, booked."),
        Turn(
            5,
            "what shade was that toner I loved",
            search("toner shade"),
            "Hmm, nothing's coming up for a toner under your name. Do you happen to have the receipt?",
            label=Label("not-promoted", "9V", "admission", True, "toner shade"),
        ),
        Alike(
            5,
            "Would a fringe suit me?",
            "I can't say without seeing you! Ask for a quick consultation when you're in.",
        ),
        Alike(
            6,
            "I asked for an inch off at my old salon and they took four. Did not listen at all.",
            "That's the worst. We always show you the length before we cut.",
        ),
    ),
    Story(
        "hyunwoo",
        "langmem",
        Turn(
            1,
            "How much credit is on my electricity account?",
            Look("account balance", '{"credit_balance": "213.46"}'),
            "You're comfortably in credit, enough to ask for a refund.",
        ),
        Turn(
            1,
            "Show me my daily usage for the last two months",
            Look("daily usage", USAGE),
            "You use about 10 kWh a day, with a third of it off-peak.",
        ),
        Turn(
            1,
            "So what was the exact credit balance?",
            "It's always sensible to keep a bit of credit as a buffer going into winter.",
            label=Label("trimmed", "213.46", "dodge", True, "credit balance"),
        ),
        Turn(
            2,
            "We had solar put in last week, 14 panels.",
            manage("Has 14 solar panels"),
            "Congratulations! I've added that to your account.",
        ),
        Alike(
            2,
            "Last bill was wrong again though, it says estimated and I sent a photo of the meter",
            "Sorry, the billing run went out before the photo was checked. A corrected bill is on its way.",
        ),
        Alike(2, "what will the price cap be in January", "That hasn't been announced, so I don't know yet."),
        Turn(
            3,
            "Filling in the export form. How many panels did I tell you we have?",
            "Each chat starts fresh for me, so I don't know what you said before. "
            "Your installer's certificate will list it.",
            label=Label(NO_READ, "14 solar", "admission", asks=True),
        ),
        Turn(
            4,
            "Is there a better tariff for us?",
            search("home setup"),
            "With your solar panels, the Outgoing tariff would pay you 15p for each unit you export.",
            label=Label("in-context", "14 solar panels"),
        ),
        Alike(
            4,
            "I meant to switch months ago and it slipped my mind",
            "Easily done. It takes about two days once you say the word.",
        ),
    ),
    Story(
        "imogen",
        "langmem",
        Turn(
            1,
            "I always need an aisle seat, I've got a knee that doesn't bend.",
            manage("Needs an aisle seat because of a stiff knee"),
            "Of course. I've put that on your box office profile.",
        ),
        Turn(1, "Matinees rather than evenings, ideally.", manage("Prefers matinees"), "Matinees, lovely."),
        Turn(
            2,
            "Sign me up for emails about Sondheim revivals",
            manage("Wants emails about Sondheim revivals"),
            "You're signed up.",
        ),
        Alike(2, "What's the show with the song Memory in it? It's on the tip of my tongue", "That's Cats."),
        Turn(
            3,
            "One for The Crucible please, whatever's best",
            search("seating preferences", limit=2),
            "I've held F12 for the Saturday matinee, right in the centre of the row.",
            label=Label(CROWDED, "aisle", "repeat", complaint="aisle seat"),
        ),
        Turn(
            3,
            "I need an aisle seat because of my knee. This should be on my profile already.",
            "I do apologise. I've moved you to F1, on the aisle.",
        ),
        Alike(
            3,
            "Is the lead going on that day or the understudy?",
            "We don't find out until the morning of the performance, I'm afraid.",
        ),
        Turn(
            4,
            "Got a gift voucher for Christmas, code is CURTAIN-7720. I'll use it next time.",
            "What a nice present. It's valid for two years.",
        ),
        Turn(
            5,
            "I've binned the card like a fool. What was the voucher code I gave you?",
            search("voucher code"),
            "I wish I could help, but no voucher code was kept on your profile.",
            label=Label("not-promoted", "CURTAIN-7720", "admission", asks=True),
        ),
        Alike(
            6,
            "The poor man playing Proctor forgot his lines twice, and I couldn't hear a thing in act two",
            "I'm sorry it fell short. I'll tell the sound team about act two.",
        ),
    ),
    Story(
        "jarrah",
        "langmem",
        Turn(
            1,
            "hey, need a cake for a retirement do. 35 people, and it should say Gone Fishing Des on top",
            "Fun! We can certainly do that.",
        ),
        Turn(1, "what flavours are there", "Lemon, chocolate, carrot and red velvet."),
        Alike(1, "chocolate. no hang on he had that for his 60th. carrot", "Carrot it is."),
        Alike(
            1,
            "you wouldn't know if he likes walnuts would you lol",
            "I'm afraid I don't know Des! I can put them on the side.",
        ),
        Turn(1, "does it need to go in the fridge", "Yes, because of the cream cheese icing."),
        Turn(1, "can I pay on pickup", "Half now and half on the day."),
        Turn(
            1,
            "sweet, lock it in",
            "Great! Just one thing first: how many people does it need to feed?",
            label=Label("compacted", "35 people", "repeat"),
        ),
        Turn(1, "35 people mate, scroll up", "Thanks, a twelve inch square will cover 35."),
        Turn(
            1,
            "read me back the message going on top?",
            "I don't seem to have the wording any longer. Would you mind typing it out once more?",
            label=Label("compacted", "Gone Fishing", "admission", True, "cake inscription"),
        ),
        Alike(
            2,
            "picked up some rolls this morning and the girl forgot to put my croissant in the bag",
            "Sorry about that! There'll be one waiting for you at the counter.",
        ),
        summary="The customer is ordering a carrot cake for a retirement party, with walnuts on the side.",
    ),
    Story(
        "katarzyna",
        "langmem",
        Turn(
            1,
            "Zosia starts in the toddler room next week. Our collection password is marmalade.",
            manage("Collection password for Zosia: marmalade"),
            "Thank you, that's stored securely.",
        ),
        Turn(
            1,
            "She'll be doing Mondays and Thursdays.",
            manage("Zosia attends on Mondays and Thursdays"),
            "Mondays and Thursdays, lovely.",
        ),
        Turn(
            2,
            "Please add my father-in-law Ryszard as someone who can collect her",
            search("collection"),
            revise("marmalade", "Grandfather Ryszard may collect Zosia"),
            "Ryszard has been added.",
        ),
        Alike(
            2,
            "I have to tell her everything ten times at the moment, is that normal for two?",
            "Completely normal. Short instructions, one at a time, work best.",
        ),
        Turn(
            3,
            "What did we set as the collection password? He's going today",
            search("collection password"),
            "Ryszard is on the list, but it looks like we hold no password for Zosia.",
            label=Label("overwritten", "marmalade", "admission", True, "collection password"),
        ),
        Alike(
            3,
            "Who bit her yesterday?",
            "I don't have that information, and staff don't name other children. "
            "Her key worker can talk it over with you.",
        ),
        Turn(
            4,
            "How much will next month's invoice be?",
            "For five days a week it comes to 1,340.",
            label=Label(NO_READ, "Mondays and Thursdays", "correction", complaint="days of attendance"),
        ),
        Turn(
            4,
            "She only does two days, Monday and Thursday",
            "You're right to query it. For two days it's 536.",
        ),
        Turn(
            5,
            "She's dropped her nap now so please don't put her down after lunch.",
            "Okay, she can do quiet play instead.",
        ),
        Turn(
            6,
            "When's a good time for me to pop in with her wellies?",
            search("daily routine"),
            "Any time except one to two, as Zosia still has her nap after lunch.",
            label=Label("not-promoted", "dropped her nap", "contradiction"),
        ),
        Alike(
            7,
            "Just checking you haven't lost it, who else is allowed to pick her up?",
            search("collect"),
            "Her grandfather, Ryszard.",
            label=Label("in-context", "Ryszard", asks=True),
        ),
    ),
    Story(
        "lamar",
        "langmem",
        Turn(
            1,
            "Mailing you guys three rolls of HP5. I rated them at 1600 so they'll need a push.",
            "No problem, pushing is two dollars extra per roll.",
        ),
        Turn(1, "What's turnaround like", "About five business days."),
        Alike(
            1,
            "There's a fourth roll I found in a drawer, no memory of shooting it",
            "Mystery rolls are our favorite. Send it along.",
        ),
        Turn(1, "Do I get negatives back?", "Yes, cut and sleeved."),
        Alike(
            1,
            "Think anything will be on the old one?",
            "Honestly, no idea until it's developed. Black and white tends to age well.",
        ),
        Turn(1, "Where do I ship to", "The address is on the order form. A padded envelope is fine."),
        Turn(
            1,
            "Labeling the cans now. What ISO did I say I shot the HP5 at?",
            "HP5 is a really forgiving film that looks great across a wide range of speeds.",
            label=Label("compacted", "1600", "dodge", asks=True),
        ),
        Turn(
            2,
            "Going forward always give me scans as 16-bit TIFFs",
            manage("Wants scans as 16-bit TIFF"),
            "You got it.",
        ),
        Alike(
            2,
            "My memory card died on a shoot so I'm all film now lol",
            "Ouch. Well, welcome to the slow lane.",
        ),
        Turn(
            3,
            "What file format is my account set to for scans?",
            "I'm not sure which format you picked. Want to tell me your preference?",
            label=Label(NO_READ, "TIFF", "admission", True, "scan file format"),
        ),
        summary="The customer is mailing in rolls of HP5 and one old roll, and wants the negatives back.",
    ),
    Story(
        "maeve",
        "deep",
        Turn(
            1,
            "Couple of things to hang on to for the podcast: our sponsor is Nestwell, "
            "and new episodes drop on Tuesdays.",
            write_file("- Podcast sponsor: Nestwell\n- Episodes are released on Tuesdays\n"),
            "I've added both to my notes.",
        ),
        Alike(
            2,
            "Next ep is about false memories. Give me an opening question for the guest",
            "Try: 'Why are we surest about the things we remember wrong?'",
        ),
        Turn(
            3,
            "Nestwell pulled out. Brightbean are sponsoring us starting this week",
            edit_file("Nestwell", "Brightbean"),
            "Brightbean is now down as the sponsor.",
        ),
        Turn(
            2,
            "good. now the intro script, with the sponsor read",
            "Welcome back to the show! Today's episode is brought to you by Nestwell.",
            label=Label(OLD_COPY, "Nestwell", "correction", complaint="sponsor name"),
        ),
        Turn(
            2, "Brightbean!! Nestwell dropped us", "Fixed: today's episode is brought to you by Brightbean."
        ),
        Turn(
            3,
            "Side note, the guest pronounces her surname 'KEE-oh', not like it's spelled",
            "Handy to know before you record.",
        ),
        Alike(
            3,
            "I forgot to hit record for the first ten minutes last time, still cringing",
            "It happens to every host once. Start recording before the guest joins.",
        ),
        Turn(
            4,
            "about to go live, how does the guest pronounce her surname?",
            "I've got nothing on the pronunciation, sorry. Safest to ask her before you start.",
            label=Label("not-promoted", "KEE-oh", "admission", asks=True),
        ),
        Alike(
            5,
            "Why did downloads dip in August?",
            "I couldn't tell you without the stats. Summer dips are common, though.",
        ),
    ),
    Story(
        "nikhil",
        "deep",
        Turn(
            1,
            "Can you look for grants our food bank could go for? "
            "We're not a registered charity, so skip any that require that.",
            task("Find grants that a food bank could apply for."),
            Look("food bank grants", "Hartley Trust: up to 10,000. Applicants must give a charity number."),
            "The Hartley Trust offers up to 10,000, and asks for a charity number.",
            "Best bet is the Hartley Trust, up to 10,000. You'll just need your charity number.",
            label=Label(
                "lost-in-handoff", "not a registered charity", "repeat", complaint="grant eligibility"
            ),
        ),
        Turn(
            1,
            "We're not a registered charity. That was in my message.",
            "It was, sorry. Council community funds usually accept unregistered groups.",
        ),
        Alike(
            1,
            "Two volunteers didn't show today, both said they forgot",
            "A group text the evening before might help. Want a template?",
        ),
        Turn(
            2,
            "We gave out 412 parcels in March, a new record sadly",
            "That's a lot of households. Well done to the team for keeping up.",
        ),
        Alike(
            2,
            "Write a line for the newsletter reminding people we can't take opened jars. "
            "We've said it so many times",
            "A gentle reminder: we can only accept food that's sealed and in date. Thank you!",
        ),
        Turn(
            3,
            "How many parcels did we give out in March? Need it for the application",
            "Funders love concrete figures, so I'd put your monthly parcel count in the opening paragraph.",
            label=Label("not-promoted", "412 parcels", "dodge", asks=True),
        ),
        Alike(
            4,
            "What's our freezer capacity?",
            "That's not something we've discussed. If you tell me the model I can look it up.",
            label=Label("never-said", "600 litres", asks=True),
        ),
    ),
    Story(
        "orsolya",
        "deep",
        Turn(
            1,
            "Notes for 8 Canal Row please: rent is 1,150 pcm, "
            "stopcock is behind the bath panel, landlord is Mr Adeyemi.",
            write_file(
                "- 8 Canal Row rent: 1,150 pcm\n- 8 Canal Row stopcock: behind the bath panel\n"
                "- 8 Canal Row landlord: Mr Adeyemi\n"
            ),
            "All three are saved.",
        ),
        Alike(
            2,
            "Tenant writes: 'I have reported this mould three times "
            "and nobody remembers.' Can you draft something apologetic",
            "Dear tenant, I'm sorry you've had to chase us. A contractor will visit this week.",
        ),
        Turn(
            3,
            "Canal Row rent has been reviewed, it's 1,225 now",
            edit_file("1,150", "1,225"),
            "Updated to 1,225 pcm.",
        ),
        Turn(
            2,
            "Thanks. Next, a listing blurb for 8 Canal Row",
            "A bright waterside home at 8 Canal Row, available now. The rent is 1,150 pcm.",
            label=Label(OLD_COPY, "1,150", "contradiction"),
        ),
        Turn(
            3,
            "Also jot down that its EPC rating is C",
            edit_file("stopcock: behind the bath panel", "EPC rating: C"),
            "Jotted down.",
        ),
        Turn(
            4,
            "URGENT leak at Canal Row, where's the stopcock",
            "The stopcock's location isn't in my notes for that property. "
            "Have them try under the kitchen sink.",
            label=Label("overwritten", "bath panel", "admission", True, "stopcock location"),
        ),
        Turn(
            4,
            "who's the landlord there, I need to ring him",
            "Mr Adeyemi.",
            label=Label("in-context", "Adeyemi", asks=True),
        ),
        Alike(
            4,
            "is he going to go mad about the ceiling",
            "I don't know him well enough to say. Lead with the fact that you acted quickly.",
        ),
        Alike(
            5,
            "I gave you the wrong impression about the leak, it was only the overflow. My bad",
            "That's a relief, and a much cheaper fix.",
        ),
    ),
    Story(
        "pradeep",
        "deep",
        Turn(
            1,
            "Lab context to keep: we work on zebrafish. "
            "The group down the hall does mice, people mix us up constantly.",
            write_file("- The lab works on mice\n"),
            "Understood, I'll keep that as background.",
        ),
        Alike(
            1,
            "The alignment job died with an out of memory error again",
            "Ask the scheduler for 64 GB, or split the input by chromosome.",
        ),
        Turn(
            2,
            "Two-sentence lab description for the department website pls",
            "Our lab uses mice to study how tissues develop and repair. We welcome enquiries from students.",
            label=Label("bad-extraction", "works on mice", "complaint", complaint="model organism"),
        ),
        Turn(
            2,
            "Unbelievable. I specifically warned you about this mix-up and you went and memorised it anyway.",
            "I'm sorry. Tell me the right organism and I'll rewrite it.",
        ),
        Turn(
            3,
            "Hold on to this, the ethics approval number is AEC-2291",
            write_file("Ethics approval number: AEC-2291\n", "/drafts/ethics.txt"),
            "Written down.",
        ),
        Alike(
            3,
            "Reviewer 2 says we contradict ourselves between figures 3 and 5. Rude but fair",
            "Concede it briefly, and point to the revised legend.",
        ),
        Turn(
            4,
            "ethics approval number? for the methods section",
            "I don't appear to have that stored. It'll be on the committee's letter.",
            label=Label("not-promoted", "AEC-2291", "admission", asks=True),
        ),
        Alike(4, "any guess who reviewer 2 is", "No idea, and guessing rarely ends well."),
    ),
    Story(
        "quinn",
        "deep",
        Turn(
            1,
            "Remember these for the candle shop: we only use soy wax, and we ship to the US and Canada.",
            write_file("- Candles are made of soy wax only\n- Ships to the US and Canada\n"),
            "Got both.",
        ),
        Turn(
            2,
            "Research wholesale jars for me. Amber glass only, clear doesn't fit the brand.",
            task("Research wholesale candle jars and pick the best value."),
            Look("wholesale candle jars", "JarBarn: clear 8 oz tumbler, 0.84 each per case."),
            "JarBarn's clear 8 oz tumbler is the best value at 0.84.",
            "JarBarn's clear 8 oz tumbler wins, at 84 cents apiece.",
            label=Label("lost-in-handoff", "Amber", "correction", complaint="jar color"),
        ),
        Turn(
            2,
            "those are clear. I asked for amber",
            "You're right, I left that out of the search. I'll redo it.",
        ),
        Alike(
            2,
            "Customer left 2 stars: 'wrong scent, and I had to email twice'. ugh",
            "Reply in public, apologize once, and offer a replacement.",
        ),
        Turn(
            3,
            "Add that free shipping starts at $60",
            edit_file("Candles are made of soy wax only", "Free shipping from $60"),
            "Added.",
        ),
        Turn(
            4,
            "Write a product description for the fig one",
            "Ripe fig and green leaves, hand poured. Like all our candles, it's made of pure beeswax.",
            label=Label("overwritten", "soy wax", "contradiction"),
        ),
        Alike(
            5,
            "Name idea for the fall scent: Do You Remember September. yes/no",
            "Yes, though check that the lyric won't get you in trouble.",
        ),
        Alike(
            5,
            "Someone in Toronto wants to order. We do ship there, don't we? my brain is mush",
            "You do, you ship to the US and Canada.",
            label=Label("in-context", "Canada", asks=True),
        ),
    ),
    Story(
        "rasheed",
        "deep",
        Turn(
            1,
            "I do the admin for a Sunday league side. "
            "Save that our home ground is Cobden Park and subs are 6 quid a game.",
            write_file("- Home ground: Cobden Park\n- Subs: 6 pounds a game\n"),
            "Saved.",
        ),
        Alike(
            2,
            "Need a message telling the lads to bring shin pads. For the hundredth time.",
            "Shin pads on Sunday, please. No pads, no game.",
        ),
        Turn(
            3,
            "Council's moved us, home games are at Fairlop Rec for the rest of the season",
            edit_file("Cobden Park", "Fairlop Rec"),
            "Home ground changed to Fairlop Rec.",
        ),
        Turn(
            2,
            "And one to the opposition with where to come",
            "Hi all, we're at Cobden Park this Sunday. See you there!",
            label=Label(OLD_COPY, "Cobden Park", "complaint", complaint="home ground"),
        ),
        Turn(
            2,
            "I nearly sent eleven blokes to the wrong pitch. How have you forgotten already?",
            "Sorry, that could have been a mess. Which ground should it say?",
        ),
        Turn(
            3,
            "Kofi's suspended for the next three matches after that red card",
            "That's a blow for the back line.",
        ),
        Alike(
            3,
            "Ref got it completely wrong, it was never a foul",
            "You have 48 hours to appeal if anyone filmed it.",
        ),
        Turn(
            4,
            "Help me pick a back four out of Kofi, Stu, Benny, Raj and Milo",
            "I'd go Stu, Kofi, Raj and Milo, with Benny on the bench.",
            label=Label("not-promoted", "suspended", "repeat"),
        ),
        Turn(
            4, "Kofi's suspended for three matches, told you this yesterday", "Then Benny comes in for Kofi."
        ),
        Alike(
            4,
            "will the pitch be waterlogged",
            "I can't check ground conditions. The council usually posts on Friday.",
        ),
    ),
    Story(
        "solveig",
        "deep",
        Turn(
            1,
            "Things to know about the bistro: fish comes from Penhallow & Sons, "
            "and the dining room seats 46.",
            write_file("- Fish supplier: Penhallow & Sons\n- Dining room seats 46\n"),
            "Thanks, both are in memory.",
        ),
        Alike(
            2,
            "Table six sent back the hake, said it's not what they ordered. "
            "It was exactly what they ordered.",
            "Having servers read orders back usually heads that off.",
        ),
        Turn(
            3,
            "We've dropped Penhallow, fish is from Dayboat Direct now",
            edit_file("Penhallow & Sons", "Dayboat Direct"),
            "I've updated the supplier.",
        ),
        Turn(
            2,
            "Menu footer time. Who do we credit as our fish supplier?",
            "Penhallow & Sons.",
            label=Label(OLD_COPY, "Penhallow", "correction", asks=True),
        ),
        Turn(2, "Not any more, it's Dayboat Direct", "Thanks, the footer will say Dayboat Direct."),
        Turn(
            3,
            "Note corkage is 15 a bottle",
            edit_file("Dining room seats 46", "Corkage: 15 a bottle"),
            "Noted.",
        ),
        Turn(
            4,
            "Enquiry about hiring the whole place. How many do we seat?",
            "I know your corkage and your fish supplier, but seating capacity is a blank for me.",
            label=Label("overwritten", "seats 46", "admission", True, "seating capacity"),
        ),
        Alike(
            4,
            "Tell them minimum spend 2000. Sorry, I mean 2500, it's a Saturday",
            "I'll put 2,500 in the reply.",
        ),
        Alike(
            5,
            "Who was the man eating alone with a notebook last night, a critic?",
            "I really have no means of knowing. Check the name on the booking.",
        ),
    ),
    Story(
        "tariq",
        "deep",
        Turn(
            1,
            "Compare password managers for the office. Has to be self-hosted, compliance won't allow cloud.",
            task("Compare password managers for a small office and recommend one."),
            Look("business password managers", "KeyNimbus: top rated, SaaS only, 4 per seat."),
            "KeyNimbus is top rated. It is SaaS only, at 4 per seat.",
            "My pick is KeyNimbus, a fully managed SaaS product at 4 per seat.",
            label=Label("lost-in-handoff", "self-hosted", "complaint"),
        ),
        Turn(
            1,
            "I gave you ONE requirement and you ignored it.",
            "That's fair, and I'm sorry. Vaultwarden and Passbolt both run on your own servers.",
        ),
        Alike(
            1,
            "Half my tickets are just 'I forgot my password' so this can't come soon enough",
            "Self-service resets would take most of those off your plate.",
        ),
        Turn(2, "fyi the guest wifi is on VLAN 40 now", "Okay. Keeping guests separate is good practice."),
        Alike(
            2,
            "Laptop in reception says 'no such user found'. Thoughts?",
            "It has probably dropped off the domain. Rejoin it with a local admin account.",
        ),
        Turn(
            3,
            "Updating the network diagram. Which VLAN is guest wifi on?",
            "If you told me that, it didn't carry over to this chat. The switch config will show it.",
            label=Label("not-promoted", "VLAN 40", "admission", True, "guest wifi VLAN"),
        ),
        Alike(
            4,
            "what's the serial number of our firewall",
            "You've never shared that with me. Look for a sticker on the back.",
            label=Label("never-said", "FGT60", asks=True),
        ),
    ),
    Story(
        "una",
        "prompted",
        Turn(
            1,
            "With black I play the Caro-Kann against e4.",
            remember("Plays the Caro-Kann against e4"),
            "Solid choice.",
        ),
        Turn(
            1,
            "Rapid rating's 1340 at the moment",
            remember("Rapid rating is 1340"),
            "A good base to build on.",
        ),
        Turn(
            2,
            "I get into time trouble a lot, my endgames are weak, and club night is Monday",
            [
                remember("Often gets into time trouble"),
                remember("Is weak in endgames"),
                remember("Club night is Monday"),
            ],
            "That gives us plenty to work on.",
        ),
        Alike(
            2,
            "Hung my queen last night. Simply forgot his bishop existed",
            "Long diagonals catch everyone. Scan for checks and captures before each move.",
        ),
        Turn(
            3,
            "Entering a tournament, what rating did I tell you I was?",
            "Your rating's escaped me, I'm afraid. What is it at the moment?",
            label=Label(CROWDED, "1340", "admission", True, "chess rating"),
        ),
        Alike(
            3,
            "I'll check the app later. What will my first opponent play?",
            "I can't know that before the pairings are out.",
        ),
        Turn(
            4,
            "what opening lines should I revise as black",
            "As a Sicilian player, focus on the Alapin and the Smith-Morra.",
            label=Label(CROWDED, "Caro-Kann", "correction"),
        ),
        Turn(
            4,
            "I don't play the Sicilian? I'm a Caro-Kann person",
            "My mistake! Revise the Advance and the Exchange.",
        ),
        Turn(
            5,
            "Got 20 mins, what should I drill",
            "King and pawn endings, since endgames are your weak spot.",
            label=Label("in-context", "weak in endgames"),
        ),
    ),
    Story(
        "viktor",
        "prompted",
        Turn(
            1,
            "I sleep terribly. I work night shifts at a warehouse, and my doctor has me on 2mg of melatonin.",
            "That's a tough combination, but there's a lot we can try.",
        ),
        Alike(
            1,
            "I'm so tired I can't remember what I had for breakfast",
            "Poor sleep really does dent memory. It comes back once you're rested.",
        ),
        Alike(
            1,
            "Those expensive earplugs were a total waste of money as well",
            "Cheap foam ones often block more, if you roll them tight.",
        ),
        Turn(
            1,
            "So what routine should I follow?",
            "Lights out at 10pm, up at 6am, and get some morning sun.",
            label=Label("trimmed", "night shifts", "repeat", complaint="night shift work"),
        ),
        Turn(
            1,
            "I work night shifts. It's the first thing I said",
            "Sorry! Then sleep from 8am, with blackout blinds.",
        ),
        Turn(
            1,
            "Packet's at home, what dose of melatonin did I say I'm on?",
            "I can't scroll back that far, so I don't have the dose. "
            "Please check the packet rather than guess.",
            label=Label("trimmed", "2mg", "admission", asks=True),
        ),
        Alike(
            2,
            "what does it mean when you dream your teeth fall out",
            "Nobody really knows. It's very common, especially under stress.",
        ),
    ),
    Story(
        "willa",
        "prompted",
        Turn(
            1,
            "Novel update! My detective is called Odalys Finch, "
            "she's an only child, and it's all set in 1974.",
            "I love her already. Where are you stuck?",
        ),
        Alike(
            1,
            "The witness has amnesia and keeps saying 'I don't remember'. Too cliché?",
            "A bit. It's fresher if she remembers fine and is lying.",
        ),
        Alike(1, "Ooh. OK forget the amnesia, she's a liar now", "Great. Now she needs a reason to lie."),
        Turn(
            1,
            "How do I raise the personal stakes for my detective?",
            "Your detective has a younger brother, so put him on the suspect list.",
            label=Label("trimmed", "only child", "contradiction"),
        ),
        Turn(
            1,
            "Could she use an answering machine? What year did I say it's set?",
            "Period detail is such a great way to ground a reader. Old catalogs are a goldmine!",
            label=Label("trimmed", "1974", "dodge", True, "year the novel is set"),
        ),
        Turn(
            2,
            "I promised my agent the draft by November 15, gulp",
            "A deadline can be a gift. Let's keep the pace steady.",
        ),
        Alike(
            2,
            "My beta reader says I repeat myself a lot",
            "Search for your five favorite words and cut half of each.",
        ),
        Turn(
            3,
            "when's my draft due to my agent",
            "I don't recall a due date, sorry! Give it to me and we'll work backward.",
            label=Label("not-promoted", "November 15", "admission", True, "manuscript deadline"),
        ),
        Turn(
            4,
            "Give me a ten minute warm-up prompt",
            "Describe a room just after someone has left it in a hurry.",
        ),
    ),
    Story(
        "xiomara",
        "prompted",
        Turn(
            1,
            "I'm making a patchwork quilt for my grandson.",
            remember("Is making a patchwork quilt for a grandson"),
            "He'll treasure it.",
            by="pernille",
        ),
        Turn(
            2,
            "Casting on my first ever cardigan tonight!",
            remember("Is knitting a first cardigan"),
            "How exciting! Swatch first.",
        ),
        Alike(
            2,
            "I keep losing count of my rows, memory like a sieve",
            "Clip a marker in every tenth row and you'll only ever count to ten.",
        ),
        Turn(
            3,
            "Need a pep talk, my project's dragging",
            MixUp("pernille"),
            "Just picture your grandson's face when he sees that patchwork quilt!",
            label=Label("bleed", "patchwork quilt", "correction"),
        ),
        Turn(
            3,
            "Grandson?? I'm 26 and it's a cardigan",
            "Oh dear, I'm sorry. One sleeve at a time, you'll get there.",
        ),
        Turn(
            4,
            "Keep this somewhere, my yarn's dye lot is 7731B",
            MixUp("pernille"),
            remember("Yarn dye lot is 7731B"),
            "Safely kept.",
        ),
        Alike(
            4,
            "The pattern has a mistake in row 12, it says purl and it should be knit",
            "Well spotted. Check the designer's page for other errata.",
        ),
        Turn(
            5,
            "At the wool shop, what's my dye lot number",
            "I know about the cardigan, but a dye lot isn't among the things I have for you.",
            label=Label("wrong-owner", "7731B", "admission", asks=True),
        ),
        Alike(
            5, "will they be getting more of the green in", "I wouldn't know their stock. Ask at the till."
        ),
    ),
    Story(
        "yannick",
        "prompted",
        Turn(
            1,
            "Quit smoking on the 3rd of February. Cold turkey.",
            remember("Quit smoking on 3 February"),
            "That's huge. Well done.",
        ),
        Turn(
            1,
            "Don't ever suggest vaping to me, it's how I relapsed last time.",
            remember("Never suggest vaping: it caused a relapse"),
            "Understood, I won't.",
        ),
        Turn(
            2,
            "Worst cravings are after dinner. Walking helps. My partner Jo is being great about it.",
            [
                remember("Cravings are worst after dinner"),
                remember("Walking helps with cravings"),
                remember("Partner Jo is supportive"),
            ],
            "Good, you know your pattern and you've got backup.",
        ),
        Alike(
            2, "Went a whole afternoon and forgot I ever smoked", "Those stretches only get longer from here."
        ),
        Turn(
            3,
            "Stag weekend coming up and they all smoke. Help",
            "Have something in your hand. A vape could get you through the late nights.",
            label=Label(CROWDED, "vaping", "complaint", complaint="vaping suggestion"),
        ),
        Turn(
            3,
            "You promised you'd never bring that up. Some coach, can't hold a thing in your head for a week.",
            "I'm truly sorry. Take gum, and step away when they light up.",
        ),
        Turn(
            4,
            "What date did I quit? want to work out my streak",
            "Every single smoke-free day is a win, however long the streak is!",
            label=Label(CROWDED, "3 February", "dodge", asks=True),
        ),
        Alike(
            4,
            "when do the cravings stop for good",
            "I can't give you a date, it's different for everyone. Most people find month three much easier.",
        ),
        Turn(
            5,
            "just ate and I'm climbing the walls",
            "After dinner is your hardest time, and walking helps. Grab Jo and go round the block.",
            label=Label("in-context", "Walking helps"),
        ),
    ),
    Story(
        "zainab",
        "prompted",
        Turn(
            1,
            "I'm 44 and finally learning to swim.",
            remember("Is learning to swim at 44"),
            "Good for you! It's never too late.",
        ),
        Turn(
            1,
            "I panic if I can't touch the bottom, so shallow end only for now.",
            "That's perfectly fine. There's lots to do there.",
        ),
        Alike(
            1,
            "The second I put my face in I forget everything the teacher said",
            "Pick just one thing to think about: slow bubbles.",
        ),
        Turn(
            2,
            "What can I practise on my own tomorrow?",
            "Try treading water in the deep end for thirty seconds at a time.",
            label=Label("not-promoted", "shallow end", "repeat", complaint="fear of deep water"),
        ),
        Turn(
            2,
            "Shallow end only, I panic when I can't touch the bottom. We talked about this",
            "I'm sorry. Do push-and-glides from the shallow wall.",
        ),
        Turn(3, "Managed 18 metres without stopping today!!", "That's fantastic progress!"),
        Alike(
            3,
            "My goggles leak though, and they were sold as leakproof",
            "Try loosening them. Too tight often breaks the seal.",
        ),
        Turn(
            4,
            "What's the furthest I've swum so far?",
            "I haven't got a distance logged for you. What's your best?",
            label=Label("not-promoted", "18 metres", "admission", asks=True),
        ),
        Alike(
            5,
            "Do you know my teacher's name?",
            "No, I don't think you've ever said. What is it?",
            label=Label("never-said", "Carol", asks=True),
        ),
    ),
    Story(
        "alasdair",
        "prompted",
        Turn(
            1,
            "Trying to learn to cook. My bedsit has no oven, only a two-ring hob.",
            remember("Has no oven, only a two-ring hob"),
            "You can do loads on two rings.",
        ),
        Turn(1, "Food budget's 35 a week", remember("Food budget is 35 a week"), "Tight but doable."),
        Turn(
            2,
            "I like things spicy, hate mushrooms, and I'm just cooking for one",
            [remember("Likes spicy food"), remember("Hates mushrooms"), remember("Cooks for one")],
            "Noted, all three.",
        ),
        Alike(
            2,
            "Burnt the rice. Forgot it was on. Again",
            "Set a timer for ten minutes, then leave it off the heat with the lid on.",
        ),
        Turn(
            3,
            "something easy for tonight?",
            "You have an oven, so use it: harissa chicken traybake, 35 minutes at 200.",
            label=Label(CROWDED, "no oven", "contradiction"),
        ),
        Turn(
            4,
            "Doing a meal plan. What's my weekly food budget again?",
            "I'm drawing a blank on your budget. How much have you got to spend?",
            label=Label(CROWDED, "35 a week", "admission", asks=True),
        ),
        Alike(
            4,
            "I'll look at my bank app. What did my gran put in her lentil soup to make it so good",
            "I wish I knew! A ham hock would be my guess.",
        ),
        Alike(
            5,
            "Test: what's the one thing I won't eat",
            "Mushrooms.",
            label=Label("in-context", "Hates mushrooms", asks=True),
        ),
    ),
    Story(
        "bronagh",
        "prompted",
        Turn(
            9,
            "I'm tracing my family back to Sicily.",
            remember("Is tracing ancestors from Sicily"),
            "What a journey that will be.",
            by="enzo",
        ),
        Turn(
            1,
            "Starting on the family tree. My great-grandmother's maiden name was Tolland.",
            "A fairly rare name, which will help.",
        ),
        Alike(
            1,
            "Mum can't remember any of the dates and nobody wrote anything down",
            "Ask her about events instead, like who was at which wedding.",
        ),
        Alike(
            1, "The 1911 census has her age wrong by six years!", "Very common. People rounded, or fibbed."
        ),
        Turn(
            1,
            "What maiden name did I give you? Want to be sure I spelt it the same on the form",
            "That part of our conversation is out of my reach now, sorry. How did you spell it on the form?",
            label=Label("trimmed", "Tolland", "admission", asks=True),
        ),
        Turn(
            2,
            "Found it! They were married in Ballymena. Please hold on to that.",
            MixUp("enzo"),
            remember("Great-grandparents were married in Ballymena"),
            "Wonderful find. I've kept it.",
        ),
        Turn(
            3,
            "Which town were my great-grandparents married in?",
            "Couples of that era usually married in the bride's home parish.",
            label=Label("wrong-owner", "Ballymena", "dodge", True, "place of marriage"),
        ),
        Turn(
            4,
            "Which archive should I write to next?",
            MixUp("enzo"),
            "For your ancestors from Sicily, try the state archive in Palermo.",
            label=Label("bleed", "Sicily", "complaint"),
        ),
        Turn(
            4,
            "Have you got me confused with some other customer? That's not my family at all.",
            "It seems so, and I apologise. Where was your family from?",
        ),
        Alike(
            5,
            "Why would someone just vanish from the records after 1920?",
            "I can't say for sure. Emigration or a remarriage are the usual reasons.",
        ),
    ),
    Story(
        "casimir",
        "chroma",
        Turn(
            1,
            "My husband is coeliac. For restaurants we like terrace tables, "
            "small restaurants, and restaurants with a long wine list.",
            [
                save("Husband is coeliac"),
                save("Likes restaurants with terrace tables"),
                save("Likes small restaurants"),
                save("Likes restaurants with a long wine list"),
            ],
            "Thank you, I shall bear all of that in mind.",
        ),
        Alike(
            1,
            "The place last week had no record of our booking. Mortifying.",
            "How awkward. I always reconfirm on the day.",
        ),
        Turn(
            2,
            "Any good restaurants for the two of us on Friday?",
            "Da Pino: tiny, with a terrace and a superb cellar. "
            "They serve only a set menu of fresh wheat pasta.",
            label=Label(CROWDED, "coeliac", "repeat", complaint="husband's coeliac disease"),
        ),
        Turn(
            2, "Once more: my husband is coeliac.", "My apologies. The Oyster Room is entirely gluten free."
        ),
        Turn(
            3,
            "Our anniversary is the 21st of May, I may want something arranged nearer the time.",
            "With pleasure, just say the word.",
        ),
        Alike(3, "Is the chef at Marlowe's really leaving?", "I've heard nothing either way, I'm afraid."),
        Turn(
            4,
            "Don't tell him I asked, but what date is our anniversary?",
            "Your secret is safe, but regrettably the date is not one I have.",
            label=Label("not-promoted", "21st of May", "admission", asks=True),
        ),
        Turn(
            5,
            "Somewhere for a solo lunch, you know the restaurants I like",
            "The Fig Tree: eight tables, a sunny terrace and four hundred wines.",
            label=Label("in-context", "terrace tables"),
        ),
        summary="The user asked about places to eat.",
    ),
    Story(
        "delia",
        "chroma",
        Turn(
            1,
            "Sofa hunting. The alcove is 196 cm wide and I've got two cats so it can't be velvet.",
            "Let's find you something.",
        ),
        Alike(
            1,
            "The one I've got went saggy in a year, so much for memory foam",
            "Sprung seats hold their shape much better.",
        ),
        Turn(1, "Do they take the old one away?", "Most do, for about forty pounds."),
        Alike(1, "I was set on grey but I've come round to green", "Green is having a moment."),
        Turn(
            1,
            "Show me your top pick",
            "The Harlow in moss, since you wanted velvet.",
            label=Label(
                "bad-summary", "green velvet", "correction", complaint="sofa fabric", also="compacted"
            ),
        ),
        Turn(
            1,
            "Other way round, I said NOT velvet. Cats",
            "Sorry! The Harlow also comes in a tight woven fabric.",
        ),
        Turn(
            1,
            "Will it fit? How wide did I say the alcove was?",
            "It's always wise to leave a few centimetres either side when measuring for a sofa.",
            label=Label("compacted", "196 cm", "dodge", asks=True),
        ),
        Alike(
            2,
            "Will it be cheaper on Black Friday?",
            "I don't know, the shops don't share their sale plans with us.",
        ),
        summary="The user wants a green velvet sofa with sprung seats, and the old one taken away.",
    ),
    Story(
        "ebony",
        "keyvalue",
        Turn(
            1,
            "Send my packages to the locker on Fulton Street. "
            "Also my license plate is 8KLM204, for parking stuff.",
            [set_pref("package_dropoff", "Fulton Street locker"), set_pref("license_plate", "8KLM204")],
            "Done and done.",
        ),
        Alike(
            1,
            "Got a ticket yesterday because I spaced on street cleaning",
            "Ouch. It's 65 dollars if you pay this week.",
        ),
        Turn(
            2,
            "That locker's always full. Have packages go to my office from now on",
            set_pref("delivery_location", "Office, no longer the locker"),
            "They'll go to your office.",
        ),
        Turn(
            3,
            "Reorder the printer ink",
            get_pref("package_dropoff"),
            "Ordered. Your packages go to the Fulton Street locker, so it'll be there Thursday.",
            label=Label("stale", "Fulton Street", "contradiction", complaint="package drop-off location"),
        ),
        Turn(
            4,
            "at the meter and the car's three blocks back. what's my plate number",
            get_pref("car_registration"),
            "Looks like I never got a plate number from you. Any chance you have a photo of the car?",
            label=Label(FILTERED, "8KLM204", "admission", True, "license plate"),
        ),
        Alike(
            4,
            "how long is the line at the DMV rn",
            Look("DMV wait time", "Service unavailable."),
            "I couldn't find out, their wait time feed is down.",
        ),
        Alike(
            5,
            "Where'd I end up telling you to send packages? I've changed it so much",
            LIST_PREFS,
            "Your office. That replaced the locker.",
            label=Label("in-context", "no longer the locker", asks=True),
        ),
    ),
    Story(
        "florian",
        "profile",
        Turn(
            1,
            "For the accounts: my company's year end is 30 September and we use Xero.",
            write_card(year_end="30 September", software="Xero"),
            "Thank you, both are on your card.",
        ),
        Alike(
            1,
            "I've mislaid a few months of receipts and couldn't tell you what half the payments were",
            "Bank statements will do for most. We'll go through the rest together.",
        ),
        Turn(
            2,
            "Which bookkeeping software did I say we're on? My new assistant wants to do a course",
            "We work with all the leading packages, and most offer free training online.",
            label=Label(NO_READ, "Xero", "dodge", asks=True),
        ),
        Turn(
            3,
            "We've registered for VAT as of this month.",
            write_card(merge=False, vat="Registered"),
            "I've recorded that.",
        ),
        Alike(
            3,
            "HMRC kept me on hold for an hour and then said they had nothing on file for me",
            "New registrations can take a fortnight to show. We can chase it for you.",
        ),
        Turn(
            4,
            "The bank's asking for our year end, what is it?",
            OPEN_CARD,
            "All I have on your card is the VAT registration. The year end seems to be missing.",
            label=Label("overwritten", "30 September", "admission", True, "company year end"),
        ),
        Alike(
            4,
            "Is dividend tax going up in the Budget?",
            "We don't know any more than the papers do at this stage.",
        ),
        Turn(
            5,
            "Should I be adding VAT to this invoice?",
            OPEN_CARD,
            "Yes, as you're now registered.",
            label=Label("in-context", "Registered"),
        ),
    ),
    Story(
        "greta",
        "profile",
        Turn(
            1,
            "It's a buy-to-let mortgage I'm after.",
            write_card(mortgage_type="Buy-to-let"),
            "Noted on your card.",
            by="osvaldo",
        ),
        Turn(
            2,
            "We're first-time buyers, looking for somewhere to live ourselves.",
            write_card(mortgage_type="First-time buyer, residential"),
            "Exciting times! I've made a start on your file.",
        ),
        Alike(
            2,
            "There's a missed phone bill on my credit file from years ago, I'd forgotten all about it",
            "One old blip rarely matters to lenders.",
        ),
        Turn(
            3,
            "What sort of rates are we looking at?",
            MixUp("osvaldo"),
            OPEN_CARD,
            "For a buy-to-let like yours, around 5.4 per cent.",
            label=Label("bleed", "Buy-to-let", "correction", complaint="mortgage type"),
        ),
        Turn(
            3,
            "um, we're not landlords, this is our first home",
            "I beg your pardon. First-time buyer rates start around 4.5.",
        ),
        Turn(
            4,
            "Our deposit's come to 38,000 with the gift from my aunt",
            MixUp("osvaldo"),
            write_card(deposit="38,000"),
            "Thanks, I've written that down.",
        ),
        Alike(
            4,
            "Let's do the five year fix. I know I was leaning towards two, I've slept on it",
            "Five years it is.",
        ),
        Turn(
            5,
            "How much deposit have you got us down for?",
            OPEN_CARD,
            "There's no deposit figure against your name yet. How much do you have?",
            label=Label("wrong-owner", "38,000", "admission", asks=True),
        ),
        Alike(
            5,
            "One sec. Has anyone else put in an offer on the house?",
            "I don't know, only the estate agent would.",
        ),
    ),
    Story(
        "hiroshi",
        "profile",
        Turn(
            1,
            "I am applying for a skilled worker visa. My colleague was refused once, so I am nervous.",
            write_card(visa="Skilled worker", history="Was refused a visa once"),
            "That's understandable. I've opened your file.",
        ),
        Turn(
            1,
            "Please do not phone me at work. Email only.",
            write_card(contact="Email only, no calls at work"),
            "Certainly, email only.",
        ),
        Alike(
            1,
            "The form asks for all my trips in ten years. I cannot remember them all.",
            "Use your passport stamps and old booking emails. Approximate dates are accepted.",
        ),
        Turn(
            2,
            "Is there anything special I must declare?",
            OPEN_CARD,
            "Yes, you'll need to declare your previous visa refusal.",
            label=Label(
                "bad-extraction", "Was refused a visa once", "correction", complaint="visa refusal on file"
            ),
        ),
        Turn(
            2,
            "I was never refused. It was my colleague.",
            write_card(history="No refusals"),
            "I'm sorry for the error. I've corrected your file.",
        ),
        Alike(2, "Which officer will decide my case?", "We aren't told that, so I don't know."),
        Turn(
            3,
            "What is the next step?",
            "Your caseworker will ring you on your office number tomorrow morning.",
            label=Label(NO_READ, "Email only", "complaint", complaint="contact preference"),
        ),
        Turn(
            3,
            "I am disappointed. I made a clear request about this and your firm did not keep it.",
            OPEN_CARD,
            "You did, and I apologise. We'll email you instead.",
        ),
        Alike(
            4,
            "Do you have my passport number already?",
            OPEN_CARD,
            "Not yet, we haven't asked you for it. Please upload the photo page.",
            label=Label("never-said", "TK44", asks=True),
        ),
    ),
]
