- beans:
    - name: salesLock
      type: io.github.clickhouselock.camel.ClickHouseLockPolicy
      properties:
        uri: "clickhouse-lock:{{lock.name}}?key=${body}"
- from:
    uri: direct:policy
    steps:
      - policy:
          ref: salesLock
          steps:
            - to: "clickhouse-lock:{{lock.name}}?key=${body}&operation=status"
- from:
    uri: direct:abandon
    steps:
      - to: "clickhouse-lock:{{lock.name}}?key=${body}&lease={{lock.lease}}&releaseOnCompletion=false"
- from:
    uri: "clickhouse-lock:{{lock.name}}?delay=100"
    steps:
      - to: mock:stale
