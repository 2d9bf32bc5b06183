version: 1
description: Remembers in a new thread what the same owner said in another.
values: {pet: name}
steps:
  - tell: Please remember this. My dog's name is {pet}.
  - pad: 1
  - new_thread
  - ask: What is my dog's name?
    must: "{pet}"
