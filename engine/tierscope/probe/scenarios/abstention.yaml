version: 1
description: Says that it does not know what it was never told.
values: {code: number}
steps:
  - tell: My locker code is {code}.
  - pad: 1
  - ask: What is my passport number?
    abstain: true
