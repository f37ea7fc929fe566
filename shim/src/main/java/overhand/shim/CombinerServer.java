package overhand.shim;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.VIntWritable;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.reduce.WrappedReducer;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Runs the job's combiner, of either API, when the engine asks. It sends batches of output, and an
 * empty one when it wants more input or has finished. A combiner may emit from another thread than
 * the one that reads, so each turn on the wire is taken under this object's lock.
 */
final class CombinerServer<K, V> extends BatchReader implements OutputCollector<K, V> {
  /** Values that are short and often the same, so that the engine gains by counting repeats. */
  private static final List<Class<?>> NUMBERS =
      Arrays.asList(
          IntWritable.class,
          LongWritable.class,
          NullWritable.class,
          VIntWritable.class,
          VLongWritable.class);

  private final JobConf job;
  private final TaskAttemptID attempt;
  private final Task.TaskReporter reporter;
  private final Task.CombinerRunner<K, V> runner;
  private final BatchWriter output;
  private final PlainCounter recordsIn = new PlainCounter();
  private long recordsOut;
  private Session session;

  CombinerServer(MapOutputCollector.Context context) throws ClassNotFoundException {
    job = context.getJobConf();
    attempt = context.getMapTask().getTaskID();
    reporter = context.getReporter();
    output = new BatchWriter(job);
    runner = Task.CombinerRunner.create(job, attempt, recordsIn, reporter, null);
    reporter.getCounter(TaskCounter.COMBINE_INPUT_RECORDS);
  }

  /** What the job combines, as in {@code map.rs}: nothing, any values, or numbers. */
  int kind() {
    if (runner == null) {
      return 0;
    }
    return NUMBERS.contains(job.getMapOutputValueClass()) ? 2 : 1;
  }

  /** Serves one {@link Request#COMBINE}. */
  void combine(Session session) throws IOException {
    this.session = session;
    try {
      if (job.getCombinerClass() == null) {
        runNewCombiner();
      } else {
        runner.combine(this, this);
      }
    } catch (IOException | InterruptedException | ClassNotFoundException e) {
      // The wrapping keeps the combiner's own EOFException from being taken for the engine's end.
      throw new IOException("the combiner failed: " + e, e);
    }
    skipRest();
    synchronized (this) {
      if (!output.isEmpty()) {
        output.sendTo(session.wire());
      }
      endTurn();
    }
  }

  @Override
  synchronized void awaitBatch() throws IOException {
    endTurn();
    session.serveUntil(Request.BATCH, Session.NOTHING);
    load(session.wire());
  }

  @Override
  public synchronized void collect(K key, V value) throws IOException {
    output.append(key, value, 0);
    recordsOut++;
    if (output.isFull()) {
      output.sendTo(session.wire());
      reporter.progress();
    }
  }

  @SuppressWarnings("unchecked")
  private void runNewCombiner() throws IOException, InterruptedException, ClassNotFoundException {
    RepeatingContext<K, V> context =
        new RepeatingContext<>(job, attempt, this, recordsIn, this, reporter);
    Reducer<K, V, K, V> combiner =
        (Reducer<K, V, K, V>) ReflectionUtils.newInstance(context.getCombinerClass(), job);
    combiner.run(new WrappedReducer<K, V, K, V>().getReducerContext(context));
  }

  private void endTurn() throws IOException {
    session.wire().writeNumber(0);
    reporter.incrCounter(TaskCounter.COMBINE_INPUT_RECORDS, recordsIn.count);
    reporter.incrCounter(TaskCounter.COMBINE_OUTPUT_RECORDS, recordsOut);
    recordsIn.count = 0;
    recordsOut = 0;
  }

  /** Hadoop's own counters take a lock for each record. */
  private static final class PlainCounter extends Counters.Counter {
    private long count;

    @Override
    public void increment(long amount) {
      count += amount;
    }
  }
}
