"""Plans that change facts. `plans.FactPlans` is `workspace.plan.facts`."""
