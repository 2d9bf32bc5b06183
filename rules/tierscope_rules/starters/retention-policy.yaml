# For a promise such as "we keep conversations for 90 days, and memories for a year". It deletes.
# Pinned facts and threads that wait stay, and the plan counts them. The journal holds what was
# deleted for as long as `keep_undo` in tierscope.yaml says, or until `tierscope journal clear`.
version: 1
limits: {max_deletes: 5000}
rules:
  - name: honour-ttl
    use_insert_time: true
    expire: {}

  - name: memories-for-a-year
    use_insert_time: true  # a fact with no time of its own counts from when it was stored
    expire: {after: 365d}

  - name: conversations-for-90-days
    retain: {delete_idle_after: 90d}
