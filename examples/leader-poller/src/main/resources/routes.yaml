# Every node has this route, and only the leader of "inbox" starts it.
- route:
    id: poller
    from:
      uri: "master:inbox:file:{{folder}}/inbox?delay=200&initialDelay=0&delete=true"
      steps:
        - log: "${camelId} takes ${file:name}"
        - to: "file:{{folder}}/done/?fileName=${camelId}/${file:name}"

# One exchange for each lock in the table whose holder stopped renewing it.
- route:
    id: alert
    from:
      uri: "clickhouse-lock:*?delay={{alert.delay}}"
      steps:
        - setBody:
            simple: "${header.CamelClickHouseLockOwner} abandoned ${header.CamelClickHouseLockName}"
        - log:
            loggingLevel: WARN
            message: "${body}"
        - to: "file:{{folder}}/alerts?tempPrefix=."
