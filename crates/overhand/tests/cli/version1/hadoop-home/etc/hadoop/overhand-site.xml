<!-- Settings for every command run through the links in bin. -->
<configuration>
  <property>
    <name>overhand.hdfs.root</name>
    <value>@HOME@/hdfs</value>
  </property>
</configuration>
