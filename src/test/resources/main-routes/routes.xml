<camel>
  <bean name="salesLock" type="io.github.clickhouselock.camel.ClickHouseLockPolicy">
    <properties>
      <property key="uri" value="clickhouse-lock:{{lock.name}}?key=${body}"/>
    </properties>
  </bean>
  <route>
    <from uri="direct:in"/>
    <policy ref="salesLock">
      <to uri="clickhouse-lock:{{lock.name}}?operation=list&amp;key=${body}"/>
    </policy>
  </route>
  <route>
    <from uri="clickhouse-lock:{{lock.name}}?delay=50"/>
    <to uri="mock:stale"/>
  </route>
</camel>
