package overhand.shim;

import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskType;

/** Turns the site's configuration into that of a job whose tasks are ours. */
final class JobSetup {
  /** The bytes of each container that are not the worker's. */
  private static final String JVM_MEMORY = "overhand.yarn.jvm.memory";

  /**
   * By default a JVM reserves 1.2 GiB of address space for classes and compiled code. NodeManagers
   * count that towards a container's virtual memory, which they limit to 2.1 times its size.
   */
  private static final String SMALL_RESERVATIONS =
      "-XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=48m";

  /** Each of glibc's arenas reserves 64 MiB more, and by default there are eight for each core. */
  private static final String FEW_ARENAS = "glibc.malloc.arena_max=4";

  private JobSetup() {}

  /** Refuses a cluster or a job that our tasks cannot serve. */
  static void check(JobConf site, JobConf job) throws IOException {
    String framework = job.get(MRConfig.FRAMEWORK_NAME);
    if (!MRConfig.YARN_FRAMEWORK_NAME.equals(framework)) {
      throw new IOException(
          String.format(
              "the hadoop command is not set up for YARN: its %s is %s. Check HADOOP_CONF_DIR",
              MRConfig.FRAMEWORK_NAME, framework));
    }
    // NodeManagers follow the site, whatever the job says.
    String tls = MRConfig.SHUFFLE_SSL_ENABLED_KEY;
    if (site.getBoolean(tls, false) || job.getBoolean(tls, false)) {
      throw new IOException(tls + " is on, and overhand's fetchers do not speak TLS");
    }
    String spills = MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA;
    boolean isFinal = site.getFinalParameters().contains(spills);
    if ((isFinal ? site : job).getBoolean(spills, false)) {
      throw new IOException(spills + " is on, and overhand does not write encrypted spills");
    }
  }

  static void installHooks(JobConf job) {
    job.setJarByClass(JobSetup.class);
    job.setUseNewMapper(false);
    job.setUseNewReducer(false);
    job.setMapRunnerClass(MapHook.class);
    job.setClass(
        MRJobConfig.MAP_OUTPUT_COLLECTOR_CLASS_ATTR,
        MapHook.NoCollector.class,
        MapOutputCollector.class);
    job.setClass(MRConfig.SHUFFLE_CONSUMER_PLUGIN, ReduceHook.class, ShuffleConsumerPlugin.class);
    job.setOutputFormat(CommitOnly.class);

    // Hadoop sees no record, so it needs no codec. An uber job would have no shuffle service.
    job.setOutputKeyClass(NullWritable.class);
    job.setOutputValueClass(NullWritable.class);
    job.setCompressMapOutput(false);
    job.setBoolean(MRJobConfig.JOB_UBERTASK_ENABLE, false);
  }

  /** Leaves the JVM a small heap: the rest of the container is for the worker. */
  static void shrinkHeaps(JobConf job) throws IOException {
    long jvmMegabytes = job.getLong(JVM_MEMORY, 0) >> 20;
    for (TaskType type : Arrays.asList(TaskType.MAP, TaskType.REDUCE)) {
      boolean isMap = type == TaskType.MAP;
      String size = isMap ? MRJobConfig.MAP_MEMORY_MB : MRJobConfig.REDUCE_MEMORY_MB;
      // Hadoop may derive the size from the heap, so it is fixed first.
      int megabytes = job.getMemoryRequired(type);
      if (megabytes <= jvmMegabytes) {
        throw new IOException(
            String.format(
                "%s (%d) leaves no memory beside %s (%dm)",
                size, megabytes, JVM_MEMORY, jvmMegabytes));
      }
      job.setInt(size, megabytes);
      String options = isMap ? MRJobConfig.MAP_JAVA_OPTS : MRJobConfig.REDUCE_JAVA_OPTS;
      String given = job.get(options, job.get(JobConf.MAPRED_TASK_JAVA_OPTS, ""));
      String others = given.replaceAll("(^|\\s)-Xm[xsn]\\S+", "");
      job.set(options, SMALL_RESERVATIONS + " " + others + " -Xmx" + jvmMegabytes / 2 + "m");
      String environment = isMap ? MRJobConfig.MAP_ENV : MRJobConfig.REDUCE_ENV;
      job.setIfUnset(environment + ".GLIBC_TUNABLES", FEW_ARENAS);
    }
  }
}
