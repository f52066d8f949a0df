<camel xmlns="http://camel.apache.org/schema/xml-io">
  <bean name="salesLock" type="io.github.clickhouselock.camel.ClickHouseLockPolicy">
    <properties>
      <property key="uri" value="clickhouse-lock:{{lock.name}}?key=${body}"/>
    </properties>
  </bean>
  <route>
    <from uri="direct:policy"/>
    <policy ref="salesLock">
      <to uri="clickhouse-lock:{{lock.name}}?key=${body}&amp;operation=status"/>
    </policy>
  </route>
  <route>
    <from uri="direct:abandon"/>
    <to uri="clickhouse-lock:{{lock.name}}?key=${body}&amp;lease={{lock.lease}}&amp;releaseOnCompletion=false"/>
  </route>
  <route>
    <from uri="clickhouse-lock:{{lock.name}}?delay=100"/>
    <to uri="mock:stale"/>
  </route>
</camel>
