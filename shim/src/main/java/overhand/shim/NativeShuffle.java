package overhand.shim;

import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputFile;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;

/** Has the engine fetch and merge a reducer's input, and hands the records to Hadoop. */
final class NativeShuffle<K, V> extends BatchReader implements ShuffleConsumerPlugin<K, V> {
  /** Where the maps' outputs are, as in {@code reduce.rs}. */
  private static final int FILES = 0;

  private static final int NODE_MANAGERS = 1;

  private final Context<K, V> context;
  private final JobConf job;
  private final Engine engine;
  private Session session;
  private boolean isCopying = true;

  private NativeShuffle(Context<K, V> context) throws Fallback, IOException {
    this.context = context;
    job = context.getJobConf();
    engine = new Engine(job, context.getReduceId());
    String tls = MRConfig.SHUFFLE_SSL_ENABLED_KEY;
    if (context.getLocalMapFiles() == null && job.getBoolean(tls, false)) {
      throw new Fallback(Fallback.Reason.ENCRYPTION, tls + " is on");
    }
  }

  /** Returns once the engine has taken the task. */
  static <K, V> NativeShuffle<K, V> start(Context<K, V> context) throws Fallback {
    NativeShuffle<K, V> shuffle = null;
    boolean isConnected = false;
    try {
      shuffle = new NativeShuffle<>(context);
      shuffle.connect();
      isConnected = true;
      return shuffle;
    } catch (IOException | RuntimeException | LinkageError e) {
      throw new Fallback(Fallback.Reason.START, e.toString());
    } finally {
      if (shuffle != null && !isConnected) {
        shuffle.close();
      }
    }
  }

  private void connect() throws Fallback, IOException {
    session = engine.start(context.getReporter(), this::setProgress);
    if (context.getLocalMapFiles() == null) {
      describeFetching(session.wire());
    } else {
      describeFiles(session.wire(), context.getLocalMapFiles());
    }
    session.serveUntil(Request.READY, Session.NOTHING);
    session.wire().readText();
    session.wire().acknowledge();
  }

  private static void describeFiles(Wire wire, Map<TaskAttemptID, MapOutputFile> files)
      throws IOException {
    wire.writeNumber(FILES);
    wire.writeList(
        files.entrySet(),
        map -> {
          wire.writeNumber(map.getKey().getTaskID().getId());
          wire.writeText(Engine.localPath(map.getValue().getOutputFile()));
        });
  }

  /** The job's code has not started, so the JVM will not grow until the buffer has been freed. */
  private void describeFetching(Wire wire) throws Fallback, IOException {
    long heap = Runtime.getRuntime().maxMemory();
    long total = job.getLong(MRJobConfig.REDUCE_MEMORY_TOTAL_BYTES, heap);
    float wanted = total * Eligibility.share(job, MRJobConfig.SHUFFLE_INPUT_BUFFER_PERCENT, 0.7f);
    long room = engine.memory.room() - engine.memory.forMerging();
    if (room < 0) {
      throw new Fallback(Fallback.Reason.MEMORY, "the JVM leaves too little of the container");
    }
    // One output may pass the end of the buffer.
    float overshoot = Eligibility.share(job, MRJobConfig.SHUFFLE_MEMORY_LIMIT_PERCENT, 0.25f);
    long buffer = (long) Math.min(wanted, room / (1 + overshoot));
    float kept = buffer * Eligibility.share(job, MRJobConfig.REDUCE_INPUT_BUFFER_PERCENT, 0);

    byte[] secret = context.getReduceTask().getShuffleSecret().getEncoded();
    wire.writeNumber(NODE_MANAGERS);
    wire.writeNumber(job.getNumMapTasks());
    wire.writeBlock(secret, secret.length);
    wire.writeNumber(buffer);
    wire.writeNumber(Math.max(0, Math.min((long) kept, room - heap)));
  }

  /** Hadoop's fetchers make these counters, even if they stay at 0. */
  @Override
  public void init(Context<K, V> context) {
    for (String error :
        Arrays.asList(
            "BAD_ID", "CONNECTION", "IO_ERROR", "WRONG_LENGTH", "WRONG_MAP", "WRONG_REDUCE")) {
      context.getReporter().getCounter("Shuffle Errors", error);
    }
    engine.watch(() -> {}, engine::close);
  }

  @Override
  public RawKeyValueIterator run() throws IOException {
    CopyPhase copy = new CopyPhase(context, session.wire());
    session.serveUntil(Request.MERGED, copy.or(Session.NOTHING));
    isCopying = false;
    copy.complete();
    awaitBatch();
    return this;
  }

  @Override
  public boolean next() throws IOException {
    boolean hasNext = super.next();
    if (hasNext && engine.declaration != null) {
      engine.declaration.test(getKey());
    }
    return hasNext;
  }

  @Override
  void awaitBatch() throws IOException {
    session.serveUntil(Request.BATCH, Session.NOTHING);
    load(session.wire());
  }

  private void setProgress(float share) {
    (isCopying ? context.getCopyPhase() : getProgress()).set(share);
  }

  @Override
  public void close() {
    engine.close();
    if (engine.declaration != null) {
      engine.declaration.conclude();
    }
  }
}
