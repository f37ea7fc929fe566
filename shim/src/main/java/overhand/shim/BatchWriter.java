package overhand.shim;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapred.JobConf;

/** Serialises records into a batch, laid out as in {@code batch.rs}. It takes no locks. */
final class BatchWriter extends OutputStream {
  private static final int CAPACITY = Engine.BATCH_SIZE + (16 << 10);
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 16;
  private static final int LONGEST_VINT = 5;

  private final Class<?> keyClass;
  private final Class<?> valueClass;
  private final DataOutputStream data = new Unsynchronised(this);
  private byte[] bytes = new byte[CAPACITY];
  private int end;

  /** The size of the last record's two lengths, which is the guess for the next record's. */
  private int headSize = 2;

  private int keyStart;
  private int keyLength;

  BatchWriter(JobConf job) {
    keyClass = job.getMapOutputKeyClass();
    valueClass = job.getMapOutputValueClass();
  }

  /** Returns the record's serialised size. If it throws, the batch is as it was. */
  int append(Object key, Object value, int partition) throws IOException {
    if (key.getClass() != keyClass) {
      throw mismatch("key", keyClass, key);
    }
    if (value.getClass() != valueClass) {
      throw mismatch("value", valueClass, value);
    }
    int start = end;
    boolean isWhole = false;
    try {
      keyStart = advance(headSize) + headSize;
      ((Writable) key).write(data);
      keyLength = end - keyStart;
      ((Writable) value).write(data);
      int size = end - keyStart;
      writeHead(start, size - keyLength);
      reserve(LONGEST_VINT);
      end = putVint(end, partition);
      isWhole = true;
      return size;
    } finally {
      if (!isWhole) {
        end = start;
      }
    }
  }

  /** The key that was appended last, until the batch changes. */
  DataInputBuffer lastKey() {
    DataInputBuffer key = new DataInputBuffer();
    key.reset(bytes, keyStart, keyLength);
    return key;
  }

  boolean isFull() {
    return end >= Engine.BATCH_SIZE;
  }

  boolean isEmpty() {
    return end == 0;
  }

  /** Sends the batch as a block, and starts another. */
  void sendTo(Wire wire) throws IOException {
    int length = end;
    end = 0;
    wire.writeBlock(bytes, length);
    wire.flush();
    if (bytes.length > 8 * CAPACITY) {
      bytes = new byte[CAPACITY];
    }
  }

  @Override
  public void write(int value) {
    reserve(1);
    bytes[end++] = (byte) value;
  }

  @Override
  public void write(byte[] source, int offset, int length) {
    int at = advance(length);
    System.arraycopy(source, offset, bytes, at, length);
  }

  private void writeHead(int start, int valueLength) {
    int needed = vintSize(keyLength) + vintSize(valueLength);
    if (needed != headSize) {
      int size = end - keyStart;
      advance(needed - headSize);
      System.arraycopy(bytes, keyStart, bytes, start + needed, size);
      keyStart = start + needed;
      headSize = needed;
    }
    putVint(putVint(start, keyLength), valueLength);
  }

  private static int vintSize(int value) {
    return value < 128 ? 1 : WritableUtils.getVIntSize(value);
  }

  /** Writes a VInt that is not negative, and returns where it ends. */
  private int putVint(int at, int value) {
    if (value < 128) {
      bytes[at] = (byte) value;
      return at + 1;
    }
    int size = vintSize(value);
    bytes[at] = (byte) (0x91 - size);
    for (int place = 1; place < size; place++) {
      bytes[at + place] = (byte) (value >>> 8 * (size - 1 - place));
    }
    return at + size;
  }

  /** Moves the end on, and returns where it was. */
  private int advance(int length) {
    reserve(length);
    end += length;
    return end - length;
  }

  private void reserve(int length) {
    if (length > bytes.length - end) {
      long roomy = Math.min(bytes.length * 3L / 2 + length, LONGEST_ARRAY);
      bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(end, length), (int) roomy));
    }
  }

  private static IOException mismatch(String part, Class<?> expected, Object found) {
    return new IOException(
        String.format(
            "Type mismatch in %s from map: expected %s, received %s",
            part, expected.getName(), found.getClass().getName()));
  }

  /** Some Writables cast their output to a stream, so a plain {@code DataOutput} will not do. */
  private static final class Unsynchronised extends DataOutputStream {
    private final BatchWriter batch;

    Unsynchronised(BatchWriter batch) {
      super(batch);
      this.batch = batch;
    }

    @Override
    public void write(int value) {
      batch.write(value);
    }

    @Override
    public void write(byte[] source, int offset, int length) {
      batch.write(source, offset, length);
    }
  }
}
