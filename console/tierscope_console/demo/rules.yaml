# The demo's upkeep. `tierscope rules plan` shows what these would do, and changes nothing.
# Edit this file while the Rules tab is open: it reloads when you save.
version: 1
limits: {max_deletes: 100}
rules:
  # A discount code and a trip are past their own expiry.
  - name: honour-ttl
    expire: {}

  # A customer moved, and the agent still recalls the old address.
  - name: one-address
    where: {metadata: {slot: address}}
    supersede: {key: [owner, metadata.slot]}

  - name: trips-go-stale
    where: {collection: facts, metadata: {topic: travel}}
    expire: {after: 90d, then: archive}

  # Three parcels went to the wrong building. This comes before `fade`, which would drop two.
  - name: repeated-episodes
    where: {kind: episodic}
    consolidate: {min_facts: 3, to: {kind: semantic}}

  - name: fade
    where: {kind: episodic}
    decay: {half_life: 14d, below: 0.1}

  # A customer asked for email in three threads. It waits in `tierscope review list`.
  - name: recurring-preferences
    promote:
      match: '\bI (prefer|always|am allergic)\b'
      min_threads: 3
      within: 90d
      to: {collection: facts, kind: semantic, ttl: 365d}

  - name: old-snapshots
    retain: {older_than: 21d, keep_last: 5}
