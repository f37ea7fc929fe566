import java.io.EOFException;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.ByteWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.MarkableIterator;
import org.apache.hadoop.mapreduce.Reducer;

/** Unusual classes for {@link RandomRecords}. */
public final class Parts {
  private Parts() {}

  /** A key whose length comes first, so that it does not sort as its serialised bytes do. */
  public static final class Words extends Text {
    public Words() {}

    Words(String text) {
      super(text);
    }
  }

  /** A subclass of a known comparator. */
  public static final class Backwards extends Text.Comparator {
    @Override
    public int compare(byte[] a, int atA, int lengthA, byte[] b, int atB, int lengthB) {
      return super.compare(b, atB, lengthB, a, atA, lengthA);
    }
  }

  /** A subclass of a known codec. */
  public static final class OwnCodec extends DefaultCodec {}

  /** A combiner that emits its keys last and backwards, as those that keep the top few do. */
  public static final class Reversing extends Reducer<LongWritable, Text, LongWritable, Text> {
    private final List<Long> keys = new ArrayList<>();

    @Override
    protected void reduce(LongWritable key, Iterable<Text> values, Context context) {
      keys.add(0, key.get());
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      for (long key : keys) {
        context.write(new LongWritable(key), new Text());
      }
    }
  }

  /** Writes a digest of each group, whose first key depends on the order of ties. */
  public static final class Counting extends Reducer<Object, Object, Long, Long> {
    @Override
    protected void reduce(Object key, Iterable<Object> values, Context context)
        throws IOException, InterruptedException {
      long count = 0;
      long sum = 0;
      for (Object value : values) {
        count++;
        sum += key.hashCode() ^ value.hashCode();
      }
      context.write(count, sum);
    }
  }

  /** Reads one key and stops. */
  public static final class FirstKey extends Reducer<Object, Object, Object, Object> {
    @Override
    public void run(Context context) throws IOException, InterruptedException {
      if (context.nextKey()) {
        context.write(context.getCurrentKey(), new Text());
      }
    }
  }

  /** Fails with the exception that the end of a pipe gives too. */
  public static final class Failing extends Reducer<Object, Object, Object, Object> {
    @Override
    protected void reduce(Object key, Iterable<Object> values, Context context) throws IOException {
      throw new EOFException("no such tide");
    }
  }

  /** Reads each key's values twice. */
  public static final class Twice extends Reducer<Object, Object, Object, Long> {
    @Override
    protected void reduce(Object key, Iterable<Object> values, Context context)
        throws IOException, InterruptedException {
      MarkableIterator<Object> rest = new MarkableIterator<>(values.iterator());
      rest.mark();
      long sum = 0;
      for (int pass = 0; pass < 2; pass++) {
        while (rest.hasNext()) {
          sum += rest.next().hashCode();
        }
        rest.reset();
      }
      context.write(key, sum);
    }
  }

  /** Goes on, whatever happens. */
  public static final class Careless extends RandomRecords.Generate {
    @Override
    protected void map(Object offset, Text line, Context context) {
      try {
        super.map(offset, line, context);
      } catch (Exception expected) {
        // The shuffle must still fail the task.
      }
    }
  }

  /** A combiner that spoils its key and value as it goes, and reads one key's values twice. */
  public static final class Spoiling
      extends Reducer<ByteWritable, BooleanWritable, ByteWritable, BooleanWritable> {
    @Override
    protected void reduce(ByteWritable key, Iterable<BooleanWritable> values, Context context)
        throws IOException, InterruptedException {
      MarkableIterator<BooleanWritable> rest = new MarkableIterator<>(values.iterator());
      if (key.get() == 127) {
        rest.mark();
        rest.forEachRemaining(value -> {});
        rest.reset();
      }
      while (rest.hasNext()) {
        BooleanWritable value = rest.next();
        context.write(key, value);
        value.set(!value.get());
        key.set((byte) (key.get() == 127 ? 127 : key.get() + 1));
      }
    }
  }

  /** Emits the name of each cached file. */
  public static final class CachedFiles extends Mapper<Object, Text, Text, Text> {
    @Override
    @SuppressWarnings("deprecation")
    public void run(Context context) throws IOException, InterruptedException {
      for (URI file : context.getCacheFiles()) {
        context.write(new Text(new Path(file).getName()), new Text());
      }
      for (Path file : context.getLocalCacheFiles()) {
        context.write(new Text(file.getName()), new Text());
      }
    }
  }

  /** Fills the sort buffer, then most of the heap, and stays for the NodeManager to measure. */
  public static final class Growing extends Mapper<Object, Text, IntWritable, BytesWritable> {
    private final List<byte[]> held = new ArrayList<>();

    @Override
    public void run(Context context) throws IOException, InterruptedException {
      BytesWritable value = new BytesWritable(new byte[100_000]);
      for (int key = 0; key < 1500; key++) {
        context.write(new IntWritable(key % 3), value);
      }
      while (held.size() < Runtime.getRuntime().maxMemory() * 0.95 / 100_000) {
        held.add(new byte[100_000]);
        Thread.sleep(held.size() % 4 / 3);
      }
      Thread.sleep(3000);
      context.write(new IntWritable(3), value);
    }
  }
}
