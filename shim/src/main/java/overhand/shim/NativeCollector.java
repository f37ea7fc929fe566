package overhand.shim;

import java.io.Closeable;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.security.PrivilegedExceptionAction;
import org.apache.hadoop.fs.LocalDirAllocator;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.MapOutputFile;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Sends a map's records to the engine, down a pipe of their own. Meanwhile a second thread serves
 * the engine's requests, and so runs the combiner, as Hadoop's spill thread would.
 */
final class NativeCollector<K, V> implements MapOutputCollector<K, V> {
  /** The messages on the pipe of records, as in {@code map.rs}. */
  private static final int BATCH = 0;

  private static final int RESIZE_RING = 1;
  private static final int END = 2;

  private final Context context;
  private final Task.TaskReporter reporter;
  private final int partitions;
  private final Engine engine;
  private final RingSize ring;
  private final BatchWriter batch;
  private final CombinerServer<K, V> combiner;
  private final DeclarationCheck declaration;
  private final Counters.Counter recordCounter;
  private final Counters.Counter byteCounter;

  private Session session;
  private Closeable pipe;
  private Wire records;
  private Thread server;
  private volatile Throwable failure;
  private boolean hasEnded;

  /** Where Hadoop would put the map's files. The task's own thread asks, before the last record. */
  private volatile Path offeredOutput;

  private volatile Path offeredIndex;

  /** What has been collected since the counters were last brought up to date. */
  private long newRecords;

  private long newBytes;

  private NativeCollector(Context context) throws Fallback, IOException, ClassNotFoundException {
    JobConf job = context.getJobConf();
    this.context = context;
    reporter = context.getReporter();
    partitions = job.getNumReduceTasks();
    engine = new Engine(job, context.getMapTask().getTaskID());
    ring = new RingSize(job, engine.memory);
    batch = new BatchWriter(job);
    combiner = new CombinerServer<>(context);
    declaration = engine.declaration;
    recordCounter = reporter.getCounter(TaskCounter.MAP_OUTPUT_RECORDS);
    byteCounter = reporter.getCounter(TaskCounter.MAP_OUTPUT_BYTES);
    reporter.getCounter(TaskCounter.SPILLED_RECORDS);
  }

  /** Returns once the engine has its ring, and waits for records. */
  static <K, V> NativeCollector<K, V> start(Context context) throws Fallback {
    NativeCollector<K, V> collector = null;
    try {
      collector = new NativeCollector<>(context);
      collector.connect();
      return collector;
    } catch (IOException | ClassNotFoundException | RuntimeException | LinkageError e) {
      if (collector != null) {
        collector.close();
      }
      throw new Fallback(Fallback.Reason.START, e.toString());
    }
  }

  private void connect() throws IOException {
    session = engine.start(reporter, context.getMapTask().getSortPhase()::set);
    Wire wire = session.wire();
    wire.writeNumber(ring.bytes());
    wire.writeNumber(combiner.kind());
    session.serveUntil(Request.READY, Session.NOTHING);
    FileOutputStream out = new FileOutputStream(wire.readText());
    pipe = out;
    records = new Wire(null, out);
    wire.acknowledge();
  }

  @Override
  public void init(Context context) throws IOException {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    server = Engine.startDaemon("overhand spill", () -> serveAs(user));
    engine.watch(this::look, this::close);
  }

  @Override
  public synchronized void collect(K key, V value, int partition) throws IOException {
    if (partition < 0 || partition >= partitions) {
      throw new IOException("Illegal partition for " + key + " (" + partition + ")");
    }
    newBytes += batch.append(key, value, partition);
    newRecords++;
    if (declaration != null) {
      declaration.sample(batch);
    }
    if (batch.isFull()) {
      send(this::sendBatch);
    }
  }

  @Override
  public synchronized void flush() throws IOException {
    if (declaration != null) {
      declaration.conclude();
    }
    if (!hasEnded) {
      // Every thread that has used a file system slows each later look at its statistics.
      MapOutputFile layout = context.getMapTask().getMapOutputFile();
      offeredOutput = layout.getOutputFileForWrite(LocalDirAllocator.SIZE_UNKNOWN);
      offeredIndex = layout.getOutputIndexFileForWriteInVolume(offeredOutput);
      hasEnded = true;
      send(
          () -> {
            sendBatch();
            records.writeNumber(END);
          });
    }
    awaitServer();
  }

  @Override
  public void close() {
    IOUtils.closeStream(pipe);
    engine.close();
  }

  private interface Message {
    void write() throws IOException;
  }

  /** If the engine has gone, the serving thread knows why. */
  private void send(Message message) throws IOException {
    try {
      message.write();
      records.flush();
    } catch (IOException e) {
      awaitServer();
      throw e;
    }
    if (failure != null) {
      awaitServer();
    }
  }

  private void sendBatch() throws IOException {
    count();
    records.writeNumber(BATCH);
    batch.sendTo(records);
  }

  private void count() {
    if (newRecords > 0) {
      recordCounter.increment(newRecords);
      byteCounter.increment(newBytes);
      newRecords = 0;
      newBytes = 0;
      reporter.progress();
    }
  }

  /** Shows that a slow mapper is alive, and gives memory back if the JVM has grown into it. */
  private synchronized void look() {
    count();
    try {
      if (!hasEnded && ring.shrinkToFit()) {
        records.writeNumber(RESIZE_RING);
        records.writeNumber(ring.bytes());
        records.flush();
      }
    } catch (IOException expected) {
      // If the engine has gone, the mapper's thread finds out.
    }
  }

  private void awaitServer() throws IOException {
    try {
      server.join();
    } catch (InterruptedException e) {
      close();
      throw new IOException("interrupted while waiting for the shuffle", e);
    }
    if (failure != null) {
      close();
      throw new IOException("Spill failed: " + failure, failure);
    }
  }

  private void serveAs(UserGroupInformation user) {
    PrivilegedExceptionAction<Void> serve =
        () -> {
          session.serveUntil(Request.DONE, this::serve);
          return null;
        };
    try {
      user.doAs(serve);
    } catch (Throwable e) {
      failure = e;
      session.close();
    }
  }

  private void serve(Request request) throws IOException {
    Wire wire = session.wire();
    if (request == Request.COMBINE) {
      combiner.combine(session);
    } else if (request == Request.OUTPUT) {
      placeOutput(wire);
    } else {
      Session.NOTHING.serve(request);
    }
  }

  /** Hadoop looks for the output on every disk, so it stays on the one where it was merged. */
  private void placeOutput(Wire wire) throws IOException {
    String merged = wire.readText();
    reporter.incrCounter(TaskCounter.MAP_OUTPUT_MATERIALIZED_BYTES, wire.readNumber());
    File data = engine.onSameDisk(Engine.localPath(offeredOutput), merged);
    Files.createDirectories(data.getParentFile().toPath());
    wire.acknowledge();
    wire.writeText(data);
    wire.writeText(new File(data.getParent(), offeredIndex.getName()));
  }
}
