<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.clickhouselock.examples</groupId>
    <artifactId>examples</artifactId>
    <version>1.3.0</version>
  </parent>

  <artifactId>two-replicas</artifactId>
  <description>Two nodes load a replicated table, while one node and one replica are killed.</description>

  <dependencies>
    <dependency>
      <groupId>io.github.clickhouselock</groupId>
      <artifactId>camel-clickhouse-lock</artifactId>
      <version>${clickhouse-lock.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.camel</groupId>
      <artifactId>camel-core</artifactId>
      <version>${camel.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
    </dependency>

    <!-- The demo starts its own ClickHouse. An application would give these two the test scope. -->
    <dependency>
      <groupId>io.github.clickhouselock</groupId>
      <artifactId>camel-clickhouse-lock</artifactId>
      <version>${clickhouse-lock.version}</version>
      <classifier>testkit</classifier>
    </dependency>
    <dependency>
      <groupId>org.apache.curator</groupId>
      <artifactId>curator-test</artifactId>
      <version>5.9.0</version>
    </dependency>
  </dependencies>
</project>
