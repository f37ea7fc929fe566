package overhand.shim;

import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.io.serializer.SerializationFactory;
import org.apache.hadoop.io.serializer.WritableSerialization;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.util.HeapSort;
import org.apache.hadoop.util.QuickSort;

/** What both halves of the shuffle need of a Java job, beside a known {@link KeyOrder}. */
final class Eligibility {
  private static final String CODEC_PACKAGE = "org.apache.hadoop.io.compress.";
  private static final List<String> CODECS =
      Arrays.asList("BZip2", "Default", "Deflate", "Gzip", "Lz4", "Snappy", "ZStandard");

  /** The engine's Snappy and LZ4 blocks are for buffers of Hadoop's default size. */
  private static final int CODEC_BUFFER = 256 << 10;

  private static final int MOST_PARTITIONS = 1 << 24;

  /** An application master that has been restarted numbers attempts from a multiple of this. */
  private static final int ATTEMPTS_PER_MASTER = 1000;

  private Eligibility() {}

  static void check(JobConf job) throws Fallback {
    if (job.getBoolean(MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA, false)) {
      throw new Fallback(
          Fallback.Reason.ENCRYPTION, MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA + " is on");
    }
    checkSerialisation(job, job.getMapOutputKeyClass());
    checkSerialisation(job, job.getMapOutputValueClass());
    if (job.getCompressMapOutput()) {
      checkCodec(job);
    }
    Class<?> sort = job.getClass(MRJobConfig.MAP_SORT_CLASS, QuickSort.class);
    require(sort == QuickSort.class || sort == HeapSort.class, job, MRJobConfig.MAP_SORT_CLASS);
    require(job.getNumReduceTasks() <= MOST_PARTITIONS, job, MRJobConfig.NUM_REDUCES);
  }

  /** Leaves a setting that is out of range to Hadoop, which knows what to say. */
  static void require(boolean isUsable, JobConf job, String name) throws Fallback {
    if (!isUsable) {
      throw new Fallback(Fallback.Reason.SETTING, name + " is " + job.get(name));
    }
  }

  /** Reads a setting that must be from 0 to 1. */
  static float share(JobConf job, String name, float fallback) throws Fallback {
    float share = job.getFloat(name, fallback);
    require(share >= 0 && share <= 1, job, name);
    return share;
  }

  private static void checkSerialisation(JobConf job, Class<?> type) throws Fallback {
    Object serialisation = new SerializationFactory(job).getSerialization(type);
    if (serialisation == null || serialisation.getClass() != WritableSerialization.class) {
      throw new Fallback(
          Fallback.Reason.SERIALISATION, type.getName() + " is not serialised as a Writable");
    }
  }

  private static void checkCodec(JobConf job) throws Fallback {
    String codec = job.getMapOutputCompressorClass(DefaultCodec.class).getName();
    if (CODECS.stream().noneMatch(name -> codec.equals(CODEC_PACKAGE + name + "Codec"))) {
      throw new Fallback(Fallback.Reason.CODEC, codec + " is not one of Hadoop's own codecs");
    }
    for (String name : Arrays.asList("snappy", "lz4")) {
      String size = "io.compression.codec." + name + ".buffersize";
      boolean isUsed = codec.equalsIgnoreCase(CODEC_PACKAGE + name + "Codec");
      require(!isUsed || job.getInt(size, CODEC_BUFFER) == CODEC_BUFFER, job, size);
    }
  }

  /** Whatever ended the earlier attempts, the job must not fail because of the engine. */
  static void checkAttempt(JobConf job, TaskAttemptID attempt) throws Fallback {
    boolean isMap = attempt.getTaskType() == TaskType.MAP;
    int allowed = isMap ? job.getMaxMapAttempts() : job.getMaxReduceAttempts();
    int earlier = attempt.getId() % ATTEMPTS_PER_MASTER;
    if (earlier > 0 && earlier >= allowed - 1) {
      throw new Fallback(Fallback.Reason.LAST_ATTEMPT, "this may be the task's last attempt");
    }
  }
}
