"""Plans that change a thread. Start at `plans.ThreadPlans`, which is `workspace.plan.threads`.

`rewrite`, `compact` and `repair` choose the messages to change, and `effects` describes the result.
"""
