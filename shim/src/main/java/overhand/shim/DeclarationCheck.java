package overhand.shim;

import java.io.IOException;
import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapred.JobConf;

/**
 * Tests the user's word that keys sort as their bytes do. A reducer tests each key against the one
 * before, which proves its input's order. A map tests a sample, in case the reducers are Hadoop's.
 */
final class DeclarationCheck {
  private static final int FIRST_KEYS = 10_000;
  private static final int ONE_IN = 101;

  private final RawComparator<?> comparator;
  private final String keyClass;
  private final DataOutputBuffer previous = new DataOutputBuffer();
  private boolean hasPrevious;
  private boolean hasFailed;
  private long keys;

  DeclarationCheck(JobConf job) {
    comparator = job.getOutputKeyComparator();
    keyClass = job.getMapOutputKeyClass().getName();
  }

  /** May test the key that has just been appended. */
  void sample(BatchWriter batch) throws IOException {
    if (++keys <= FIRST_KEYS || keys % ONE_IN == 0) {
      test(batch.lastKey());
    }
  }

  void test(DataInputBuffer key) throws IOException {
    byte[] bytes = key.getData();
    int at = key.getPosition();
    int length = key.getLength() - at;
    if (hasPrevious) {
      byte[] other = previous.getData();
      int byJob = comparator.compare(bytes, at, length, other, 0, previous.getLength());
      int byBytes =
          WritableComparator.compareBytes(bytes, at, length, other, 0, previous.getLength());
      hasFailed |= Integer.signum(byJob) * Integer.signum(byBytes) < 0;
    }
    hasPrevious = true;
    previous.reset().write(bytes, at, length);
    conclude();
  }

  /** Throws if any test has failed, since the job's code may have caught the first exception. */
  void conclude() {
    if (hasFailed) {
      throw new IllegalStateException(
          String.format(
              "keys of %s do not sort as their bytes do, although %s says so",
              keyClass, KeyOrder.BYTE_ORDERED));
    }
  }
}
