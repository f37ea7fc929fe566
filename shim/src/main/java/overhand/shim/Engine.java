package overhand.shim;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.TaskAttemptID;

/** The {@code overhand} process that does the shuffle for one task attempt of a Java job. */
final class Engine implements Closeable {
  /** About how many bytes of records cross a pipe at once. */
  static final int BATCH_SIZE = 128 << 10;

  private static final int WATCH_MILLIS = 100;

  /** Each further arena of glibc's would take 64 MiB of the container's address space. */
  private static final Map<String, String> ENVIRONMENT =
      Collections.singletonMap("MALLOC_ARENA_MAX", "1");

  final ContainerMemory memory;

  /** Null unless the order rests on the user's word. */
  final DeclarationCheck declaration;

  private final KeyOrder order;
  private final JobConf job;
  private final TaskAttemptID attempt;
  private Session session;
  private volatile boolean isClosed;

  /** Checks that the engine can serve the task, but starts nothing. */
  Engine(JobConf job, TaskAttemptID attempt) throws Fallback, IOException {
    Eligibility.check(job);
    this.job = job;
    this.attempt = attempt;
    order = KeyOrder.of(job);
    declaration = order.isDeclared() ? new DeclarationCheck(job) : null;
    // Hadoop's shuffle would hide a false declaration, while other tasks went on believing it.
    if (declaration == null) {
      Eligibility.checkAttempt(job, attempt);
    }
    memory = new ContainerMemory(job, attempt.getTaskType());
  }

  /** Starts the process, and writes the part of its assignment that maps and reducers share. */
  Session start(Reporter reporter, Consumer<Float> progress) throws IOException {
    WorkerProcess process = new WorkerProcess(Shipment.binary(job), "java", ENVIRONMENT);
    session = new Session(process, reporter, progress);
    Wire wire = session.wire();
    session.serveUntil(Request.PROPERTIES, Session.NOTHING);
    List<String> names = wire.readTexts();
    wire.reply(() -> names, all -> wire.writeList(all, name -> wire.writeText(job.get(name, ""))));

    // The NodeManager removes a container's folders, however it ends.
    String scratch = Shipment.isOnYarn(job) ? "/" + System.getenv("CONTAINER_ID") : "";
    // The engine takes a cluster's id as a number.
    wire.writeText(attempt.toString().replace("_local", "_"));
    wire.writeText(order.keyClass);
    wire.writeText(order.comparatorClass);
    wire.writeNumber(job.getNumReduceTasks());
    wire.writeList(localFolders(), folder -> wire.writeText(folder + scratch));
    wire.writeNumber(memory.forMerging());
    wire.writeNumber(BATCH_SIZE);
    return session;
  }

  /** The path that is to {@code other}'s local folder as {@code path} is to its own. */
  File onSameDisk(String path, String other) throws IOException {
    List<String> folders = localFolders();
    Optional<String> from = folders.stream().filter(it -> path.startsWith(it + "/")).findAny();
    Optional<String> to = folders.stream().filter(it -> other.startsWith(it + "/")).findAny();
    boolean areKnown = from.isPresent() && to.isPresent();
    return new File(areKnown ? to.get() + path.substring(from.get().length()) : path);
  }

  /** The task's folder on each local disk. */
  private List<String> localFolders() throws IOException {
    List<String> folders = new ArrayList<>();
    for (String folder : job.getLocalDirs()) {
      folders.add(localPath(new Path(folder)));
    }
    return folders;
  }

  static String localPath(Path path) {
    return new File(path.toUri().getPath()).getAbsolutePath();
  }

  /**
   * Runs {@code look} at intervals until the engine is closed. Hadoop does not always close a
   * plug-in after a failure, so {@code abandon} runs if the calling thread ends first.
   */
  void watch(Runnable look, Runnable abandon) {
    Thread task = Thread.currentThread();
    Runnable watch =
        () -> {
          try {
            for (; !isClosed && task.isAlive(); task.join(WATCH_MILLIS)) {
              look.run();
            }
          } catch (InterruptedException e) {
            return;
          }
          if (!isClosed) {
            abandon.run();
          }
        };
    startDaemon("overhand watch", watch);
  }

  static Thread startDaemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  @Override
  public void close() {
    isClosed = true;
    if (session != null) {
      session.close();
    }
  }
}
