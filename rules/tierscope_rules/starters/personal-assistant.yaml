# For an assistant that knows each user for years. Nothing is deleted: what goes can be restored.
# Change `facts` to your collection's name, and `slot` to the key that says what a fact is about.
version: 1
rules:
  - name: honour-ttl
    expire: {then: archive}

  # One address, one employer, one diet.
  - name: newest-wins
    supersede: {key: [owner, collection, metadata.slot]}

  # Before `fade`, so that what recurs is kept as one fact.
  - name: habits
    where: {kind: episodic}
    consolidate: {min_facts: 3, to: {kind: semantic}, review: true}

  - name: fade
    where: {kind: episodic}
    decay: {half_life: 30d, below: 0.1}

  - name: preferences
    promote:
      match: '\bI (prefer|always|never|usually|am allergic)\b'
      min_threads: 3
      within: 180d
      to: {collection: facts, kind: semantic}
