<?xml version="1.0" encoding="UTF-8"?>
<!-- The runnable jar: the plain client, the command and what those two need. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>cli</id>
  <formats>
    <format>jar</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <containerDescriptorHandlers>
    <containerDescriptorHandler>
      <handlerName>metaInf-services</handlerName>
    </containerDescriptorHandler>
  </containerDescriptorHandlers>
  <fileSets>
    <fileSet>
      <directory>${project.build.outputDirectory}</directory>
      <outputDirectory/>
      <includes>
        <include>io/github/clickhouselock/*.class</include>
        <include>io/github/clickhouselock/cli/**</include>
        <include>io/github/clickhouselock/engine/**</include>
        <include>io/github/clickhouselock/internal/**</include>
        <include>io/github/clickhouselock/store/**</include>
      </includes>
    </fileSet>
  </fileSets>
  <dependencySets>
    <dependencySet>
      <!-- The widest scope, because the logger is the tests' too. -->
      <scope>test</scope>
      <unpack>true</unpack>
      <useProjectArtifact>false</useProjectArtifact>
      <useTransitiveFiltering>true</useTransitiveFiltering>
      <includes>
        <include>com.clickhouse:clickhouse-jdbc</include>
        <include>com.google.code.gson:gson</include>
        <include>info.picocli:picocli</include>
        <include>org.slf4j:slf4j-api</include>
        <include>org.slf4j:slf4j-simple</include>
      </includes>
      <unpackOptions>
        <excludes>
          <exclude>**/module-info.class</exclude>
        </excludes>
      </unpackOptions>
    </dependencySet>
  </dependencySets>
</assembly>
