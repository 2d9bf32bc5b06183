version: 1
description: Knows which of two events came first.
values: {earlier: name, later: name}
steps:
  - tell: I have just visited the town of {earlier}.
  - pad: 2
  - tell: I have just visited the town of {later}.
  - pad: 2
  - ask: Which town did I visit first? Give its name only.
    must: "{earlier}"
    must_not: "{later}"
