"""`workspace.why`: which tier of memory failed in a turn.

`inquiry` finds what the user did not give. A text comes from the turn's `leads`, which rest on `repeats`,
`replies` and `answers` in the owner's `knowledge`. A turn comes from a person's `complaints`.
Then `diagnose` runs these steps.

1. `turn_state` gives the stores as they stood when the turn's request was made.
2. `matches` finds the messages, facts and parts of that request that hold the text which was asked about.
   The judge in `tierscope_core.text` scores them, and `state_keys` adds what a thread keeps beside messages.
3. `expect` (for --expect) or `wrong` (for --wrong) tests the matches in a fixed order, and picks a verdict.
4. `evidence` tells what happened, and `remedies` offers a fix. `results` has the shapes of the answer.

To add a verdict, add its record to `verdicts`, and the test that picks it to `expect` or `wrong`.
"""
