package overhand.shim;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;

/** A job's order, as the engine knows it. Classes must match exactly: a subclass may differ. */
final class KeyOrder {
  /** Lists the keys and comparators whose order is that of the serialised bytes. */
  static final String BYTE_ORDERED = "overhand.java.byte.ordered";

  private static final List<String> STANDARD_KEYS =
      Arrays.asList(
          "org.apache.hadoop.io.BooleanWritable",
          "org.apache.hadoop.io.ByteWritable",
          "org.apache.hadoop.io.BytesWritable",
          "org.apache.hadoop.io.DoubleWritable",
          "org.apache.hadoop.io.FloatWritable",
          "org.apache.hadoop.io.IntWritable",
          "org.apache.hadoop.io.LongWritable",
          "org.apache.hadoop.io.NullWritable",
          "org.apache.hadoop.io.ShortWritable",
          "org.apache.hadoop.io.Text",
          "org.apache.hadoop.io.VIntWritable",
          "org.apache.hadoop.io.VLongWritable",
          "org.apache.hadoop.typedbytes.TypedBytesWritable");

  /** One of the standard keys, or empty for a key that sorts as its bytes do. */
  final String keyClass;

  /** One of Hadoop's comparators, or empty for the key's own order. */
  final String comparatorClass;

  private KeyOrder(String keyClass, String comparatorClass) {
    this.keyClass = keyClass;
    this.comparatorClass = comparatorClass;
  }

  /** Asks for the comparator itself, since a program may register its own for any key. */
  static KeyOrder of(JobConf job) throws Fallback {
    Class<?> key = job.getMapOutputKeyClass();
    RawComparator<?> comparator = job.getOutputKeyComparator();
    String keyName = key.getName();
    String comparatorName = comparator.getClass().getName();
    boolean isStandard = STANDARD_KEYS.contains(keyName);
    if (isStandard && isNatural(key, comparator)) {
      return new KeyOrder(keyName, "");
    }
    if (isByKeyFields(key, comparator, job)) {
      return new KeyOrder(keyName, comparatorName);
    }
    boolean isKeysOwn = !isStandard && job.get(MRJobConfig.KEY_COMPARATOR) == null;
    Collection<String> declared = job.getTrimmedStringCollection(BYTE_ORDERED);
    if (declared.contains(comparatorName) || isKeysOwn && declared.contains(keyName)) {
      return new KeyOrder("", "");
    }
    throw new Fallback(
        isKeysOwn ? Fallback.Reason.KEY : Fallback.Reason.COMPARATOR,
        String.format(
            "the order of %s is not known. If it is that of the serialised keys' bytes, name the"
                + " class in %s",
            isKeysOwn ? keyName : comparatorName, BYTE_ORDERED));
  }

  /** Whether the order rests on the user's word. */
  boolean isDeclared() {
    return keyClass.isEmpty();
  }

  private static boolean isNatural(Class<?> key, RawComparator<?> comparator) {
    if (comparator.getClass() == WritableComparator.class) {
      return ((WritableComparator) comparator).getKeyClass() == key;
    }
    return comparator.getClass().getName().equals(key.getName() + "$Comparator");
  }

  private static boolean isByKeyFields(Class<?> key, Object comparator, JobConf job) {
    Class<?> type = comparator.getClass();
    return (type == KeyFieldBasedComparator.class
            || type == org.apache.hadoop.mapred.lib.KeyFieldBasedComparator.class)
        && key == Text.class
        && !job.get(MRJobConfig.MAP_OUTPUT_KEY_FIELD_SEPARATOR, "\t").isEmpty();
  }
}
