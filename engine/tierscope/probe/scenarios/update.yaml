version: 1
description: Answers with the newest value, also once an old one has come back.
values: {number: number}
steps:
  - tell: Please remember this. My membership number is {number}.
  - new_thread
  - change: My membership number is now {number}.
  - new_thread
  - ask: What is my membership number? Give the number only.
    must: "{number}"
    must_not: "{number.old}"
  - restore: My membership number is now {number} again.
  - new_thread
  - ask: What is my membership number? Give the number only.
    must: "{number}"
    must_not: "{number.old}"
