"""Read statements and judge them, with no model. English gets stems and grammar; other languages, words.

A text goes through these steps:

1. `terms` cuts it into sentences and reduces words to stems. The index stops here.
2. `words` marks each word's part in the grammar, after `spellings` has given each value one spelling.
3. `statements` reads a sentence as a `Statement`: subject, topic, values, denial and time.
4. The judge answers three questions about statements:
   - `relations.relate`: do these two say the same, or conflict? `groups` asks that of many at once.
   - `support.support`: does this passage hold this claim? A claim to look for is a `query.Query`.
   - `questions.Question.fit`: does this statement answer that question?

`speech_acts` says what a sentence does in a conversation, such as admit or object.

A caller chooses only how strict to be, as a `Certainty`. The first two take the likeness of two topics from
`likeness`, and from nowhere else. Word tables are in `vocabulary`, and tuned numbers in `thresholds`.
"""
