"""Plans that change a thread. `plans.ThreadPlans` is `workspace.plan.threads`."""
