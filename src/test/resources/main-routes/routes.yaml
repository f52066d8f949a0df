- beans:
    - name: salesLock
      type: io.github.clickhouselock.camel.ClickHouseLockPolicy
      properties:
        uri: "clickhouse-lock:{{lock.name}}?key=${body}"
- from:
    uri: direct:in
    steps:
      - policy:
          ref: salesLock
          steps:
            - to: "clickhouse-lock:{{lock.name}}?operation=list&key=${body}"
- from:
    uri: "clickhouse-lock:{{lock.name}}"
    parameters:
      delay: 50
    steps:
      - to: mock:stale
