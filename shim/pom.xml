<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>overhand</groupId>
  <artifactId>overhand-shim</artifactId>
  <version>0.1.0</version>
  <description>Carries bytes, progress and counters between Hadoop and overhand</description>

  <properties>
    <!-- Where the jar goes. overhand looks for it beside its own binary. -->
    <into>${project.build.directory}</into>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>

  <dependencies>
    <!-- The oldest release that the shim runs on. The cluster supplies its own. -->
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-client-api</artifactId>
      <version>3.3.0</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>1.7.25</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>overhand-shim</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.1</version>
        <configuration>
          <outputDirectory>${into}</outputDirectory>
          <archive>
            <manifest>
              <mainClass>overhand.shim.Submitter</mainClass>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <!-- The linter: mvn -f shim checkstyle:check -->
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <configuration>
          <configLocation>google_checks.xml</configLocation>
          <violationSeverity>warning</violationSeverity>
          <sourceDirectories>
            <directory>${project.build.sourceDirectory}</directory>
            <directory>${project.basedir}/../tests/cluster/hadoop/src/main/java</directory>
            <directory>${project.basedir}/../tests/hadoop-fetcher</directory>
            <directory>${project.basedir}/../tests/java</directory>
          </sourceDirectories>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- A newer JDK must also be held to Java 8's library. -->
    <profile>
      <id>newer-jdk</id>
      <activation>
        <jdk>[9,)</jdk>
      </activation>
      <properties>
        <maven.compiler.release>8</maven.compiler.release>
      </properties>
    </profile>
  </profiles>
</project>
