package overhand.shim;

import java.io.IOException;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.slf4j.LoggerFactory;

/** The size of a map's ring: that of Hadoop's sort buffer, for as long as the container has it. */
final class RingSize {
  private static final long LEAST = 4 << 20;
  private static final int MOST_MEGABYTES = 2047;

  private final ContainerMemory memory;
  private long bytes;

  RingSize(JobConf job, ContainerMemory memory) throws Fallback, IOException {
    int megabytes = job.getInt(MRJobConfig.IO_SORT_MB, MRJobConfig.DEFAULT_IO_SORT_MB);
    float spillAt = Eligibility.share(job, MRJobConfig.MAP_SORT_SPILL_PERCENT, 0.8f);
    Eligibility.require(spillAt > 0, job, MRJobConfig.MAP_SORT_SPILL_PERCENT);
    Eligibility.require(megabytes > 0 && megabytes <= MOST_MEGABYTES, job, MRJobConfig.IO_SORT_MB);
    this.memory = memory;
    long wanted = (long) megabytes << 20;
    bytes = Math.min(wanted, affordable());
    if (bytes < Math.min(wanted, LEAST)) {
      throw new Fallback(Fallback.Reason.MEMORY, "the JVM leaves too little of the container");
    }
  }

  long bytes() {
    return bytes;
  }

  /** Returns whether the size has changed. It goes well below what fits, as each change spills. */
  boolean shrinkToFit() throws IOException {
    long affordable = affordable();
    if (bytes <= LEAST || bytes <= affordable) {
      return false;
    }
    bytes = Math.max(LEAST, affordable / 2);
    LoggerFactory.getLogger(RingSize.class)
        .info("The JVM has grown, so overhand's sort buffer shrinks to {} MiB", bytes >> 20);
    return true;
  }

  /** The sort takes up to an eighth as much again. */
  private long affordable() throws IOException {
    return memory.room() / 9 * 8;
  }
}
