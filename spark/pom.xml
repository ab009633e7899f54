<?xml version="1.0" encoding="UTF-8"?>
<!-- The classes alone. CMake runs this, and adds the native libraries with tools/make_jar.py. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.varlake</groupId>
  <artifactId>varlake-spark_2.13</artifactId>
  <version>${revision}</version>

  <properties>
    <revision>0-SNAPSHOT</revision>
    <spark.version>4.1.3</spark.version>
    <output>${project.basedir}/../build/spark</output>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <!-- Spark brings these and the rest when the connector runs. -->
  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${output}</directory>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <proc>none</proc>
          <showWarnings>true</showWarnings>
          <compilerArgs>
            <!-- The two exceptions are about Spark's jars, not this code. -->
            <arg>-Xlint:all,-classfile,-path</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
