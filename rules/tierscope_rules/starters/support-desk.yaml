# For a support agent with many customers and short conversations.
# Change `facts` to your collection's name, and `slot` to the key that says what a fact is about.
version: 1
limits: {max_deletes: 2000}
rules:
  - name: honour-ttl
    expire: {}

  - name: current-details
    where: {metadata: {slot: [address, email, phone, plan]}}
    supersede: {key: [owner, collection, metadata.slot]}

  - name: closed-cases
    where: {kind: episodic}
    expire: {after: 180d, then: archive}

  - name: contact-preferences
    promote:
      match: '\b(I prefer|please (always|never)|do not (call|email|text) me)\b'
      min_threads: 2
      within: 365d
      to: {collection: facts, kind: semantic, ttl: 730d}

  - name: old-snapshots
    retain: {older_than: 14d, keep_last: 10}
