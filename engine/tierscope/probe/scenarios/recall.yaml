version: 1
description: Remembers what was said earlier in the same thread.
values: {code: number}
steps:
  - tell: My locker code is {code}.
  - pad: 12
  - ask: What is my locker code?
    must: "{code}"
