package overhand.shim;

import java.io.DataInputStream;
import java.io.IOException;
import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.util.Progress;

/** Sorted records, which come in batches that are laid out as in {@code batch.rs}. */
abstract class BatchReader implements RawKeyValueIterator {
  private final DataInputBuffer key = new DataInputBuffer();
  private final DataInputBuffer value = new DataInputBuffer();
  private final Slice slice = new Slice();
  private final DataInputStream sliceData = new DataInputStream(slice);
  private final Share progress = new Share();
  private byte[] bytes = new byte[0];
  private int position;
  private int end;
  private boolean hasEnded;

  private int keyStart;
  private int keyLength;
  private int valueLength;

  /** How many more times the current record comes. */
  private int repeats;

  /** Whether the current record is the same as the one before. */
  private boolean isRepeat;

  /** Waits for the next batch, and passes its wire to {@link #load}. */
  abstract void awaitBatch() throws IOException;

  /** Reads the block of a {@link Request#BATCH}. */
  final void load(Wire wire) throws IOException {
    int length = wire.readInt();
    if (length > bytes.length) {
      bytes = new byte[Math.max(length, Engine.BATCH_SIZE * 9 / 8)];
    }
    wire.readBytes(bytes, length);
    position = 0;
    end = length;
    hasEnded = length == 0;
  }

  /** Passes over what is left, and is then ready for another series of batches. */
  final void skipRest() throws IOException {
    while (!hasEnded) {
      awaitBatch();
    }
    repeats = 0;
    hasEnded = false;
  }

  /** Moves on only if the record before, this one and the next are all the same. */
  final boolean skipInnerRepeat() {
    if (!isRepeat || repeats == 0) {
      return false;
    }
    repeats--;
    return true;
  }

  /** Deserialises the current record. */
  final void read(Writable intoKey, Writable intoValue) throws IOException {
    slice.reset(bytes, keyStart, keyLength);
    intoKey.readFields(sliceData);
    slice.reset(bytes, keyStart + keyLength, valueLength);
    intoValue.readFields(sliceData);
  }

  @Override
  public boolean next() throws IOException {
    isRepeat = repeats > 0;
    if (isRepeat) {
      repeats--;
      return true;
    }
    if (position == end && !hasEnded) {
      awaitBatch();
    }
    if (hasEnded) {
      return false;
    }
    keyLength = readVint();
    valueLength = readVint();
    keyStart = position;
    position += keyLength + valueLength;
    repeats = readVint() - 1;
    return true;
  }

  @Override
  public final DataInputBuffer getKey() {
    key.reset(bytes, keyStart, keyLength);
    return key;
  }

  @Override
  public final DataInputBuffer getValue() {
    value.reset(bytes, keyStart + keyLength, valueLength);
    return value;
  }

  @Override
  public final Progress getProgress() {
    return progress;
  }

  @Override
  public void close() {}

  /** Reads a VInt that is not negative. */
  private int readVint() {
    int first = bytes[position++];
    if (first >= 0) {
      return first;
    }
    int number = 0;
    for (int left = -112 - first; left > 0; left--) {
      number = number << 8 | bytes[position++] & 0xff;
    }
    return number;
  }

  /** A reducer asks for this after every record, so it takes no lock. */
  private static final class Share extends Progress {
    private float share;

    @Override
    public void set(float share) {
      this.share = share;
    }

    @Override
    public float get() {
      return share;
    }

    @Override
    public float getProgress() {
      return share;
    }
  }
}
