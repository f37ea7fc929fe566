package overhand.shim;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.ReduceContext;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.ReduceContextImpl;

/**
 * Hadoop's context for a combiner of the new API, with a short cut. Hadoop copies each key and
 * compares it with the next; amid repeats of one record, this only deserialises it again.
 */
final class RepeatingContext<K, V> extends ReduceContextImpl<K, V, K, V> {
  private final BatchReader input;
  private final Counters.Counter recordsIn;
  private final Values values;

  @SuppressWarnings("unchecked")
  RepeatingContext(
      JobConf job,
      TaskAttemptID attempt,
      BatchReader input,
      Counters.Counter recordsIn,
      OutputCollector<K, V> output,
      Task.TaskReporter reporter)
      throws IOException, InterruptedException {
    super(
        job,
        attempt,
        input,
        null,
        recordsIn,
        writerTo(output),
        null,
        reporter,
        job.getCombinerKeyGroupingComparator(),
        (Class<K>) job.getMapOutputKeyClass(),
        (Class<V>) job.getMapOutputValueClass());
    this.input = input;
    this.recordsIn = recordsIn;
    values = new Values((ReduceContext.ValueIterator<V>) super.getValues().iterator());
  }

  @Override
  public boolean nextKeyValue() throws IOException, InterruptedException {
    values.isUnderWay = false;
    return super.nextKeyValue();
  }

  @Override
  public Iterable<V> getValues() {
    return values;
  }

  private static <K, V> RecordWriter<K, V> writerTo(OutputCollector<K, V> output) {
    return new RecordWriter<K, V>() {
      @Override
      public void write(K key, V value) throws IOException {
        output.collect(key, value);
      }

      @Override
      public void close(TaskAttemptContext context) {}
    };
  }

  private final class Values implements Iterable<V>, ReduceContext.ValueIterator<V> {
    private final ReduceContext.ValueIterator<V> hadoops;

    /** Whether the current record has been handed out. The input then stands on the next. */
    private boolean isUnderWay;

    /** Once the combiner has marked its values, Hadoop must see them all. */
    private boolean hasMarked;

    Values(ReduceContext.ValueIterator<V> hadoops) {
      this.hadoops = hadoops;
    }

    @Override
    public Values iterator() {
      return this;
    }

    @Override
    public boolean hasNext() {
      return hadoops.hasNext();
    }

    @Override
    public V next() {
      if (isUnderWay && !hasMarked && hadoops.hasNext() && input.skipInnerRepeat()) {
        return again();
      }
      V value = hadoops.next();
      isUnderWay = true;
      return value;
    }

    /** The combiner may have changed either object. */
    private V again() {
      try {
        input.read((Writable) getCurrentKey(), (Writable) getCurrentValue());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      recordsIn.increment(1);
      return getCurrentValue();
    }

    @Override
    public void mark() throws IOException {
      hasMarked = true;
      hadoops.mark();
    }

    @Override
    public void reset() throws IOException {
      hadoops.reset();
    }

    @Override
    public void clearMark() throws IOException {
      hadoops.clearMark();
    }

    @Override
    public void resetBackupStore() throws IOException {
      hadoops.resetBackupStore();
    }
  }
}
