package overhand.shim;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * What a task's container has left for the engine. The JVM keeps its whole heap, since the job may
 * need it, so the engine lives in what the JVM has not touched.
 */
final class ContainerMemory {
  private static final long MIB = 1 << 20;
  private static final long UNLIMITED = Long.MAX_VALUE / 4;

  /** The share of each limit that may be used. The rest is for growth between two looks. */
  private static final double USABLE = 0.9;

  /** What the engine's process takes beside its buffers. */
  private static final long ENGINE_RESIDENT = 16 * MIB;

  private static final long ENGINE_VIRTUAL = 96 * MIB;

  private final long physical;
  private final long virtual;

  ContainerMemory(JobConf job, TaskType type) throws IOException {
    if (!Shipment.isOnYarn(job)) {
      physical = UNLIMITED;
      virtual = UNLIMITED;
      return;
    }
    int master = job.getInt(MRJobConfig.MR_AM_VMEM_MB, MRJobConfig.DEFAULT_MR_AM_VMEM_MB);
    boolean isUber = job.getBoolean("mapreduce.task.uberized", false);
    physical = MIB * (isUber ? master : job.getMemoryRequired(type));
    long limit = (long) (physical * job.getDouble(YarnConfiguration.NM_VMEM_PMEM_RATIO, 2.1));
    // A JVM that has passed the limit already shows that the node does not enforce it.
    boolean isEnforced =
        job.getBoolean(YarnConfiguration.NM_VMEM_CHECK_ENABLED, true)
            && used(status(), "VmSize:") < limit;
    virtual = isEnforced ? limit : UNLIMITED;
  }

  /** The memory for a merge's buffers, which must fit even beside a full heap. */
  long forMerging() {
    return Math.max(4 * MIB, Math.min(physical / 32, 32 * MIB));
  }

  /** How many bytes the engine's buffers may take now. It may be negative. */
  long room() throws IOException {
    if (physical == UNLIMITED) {
      return UNLIMITED;
    }
    List<String> status = status();
    long resident = (long) (physical * USABLE) - used(status, "VmRSS:") - ENGINE_RESIDENT;
    return Math.min(resident, virtual - used(status, "VmSize:") - ENGINE_VIRTUAL);
  }

  private static List<String> status() throws IOException {
    return Files.readAllLines(Paths.get("/proc/self/status"), StandardCharsets.ISO_8859_1);
  }

  private static long used(List<String> status, String field) throws IOException {
    for (String line : status) {
      if (line.startsWith(field)) {
        return Long.parseLong(line.replaceAll("\\D", "")) << 10;
      }
    }
    throw new IOException("/proc/self/status has no " + field);
  }
}
