package overhand.shim;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskType;

/** One task attempt: serves the requests of the {@code overhand} process that runs it. */
final class Worker implements Closeable {
  private final JobConf job;
  private final Task.TaskReporter reporter;
  private final TaskAttemptID attempt;
  private WorkerProcess process;
  private Wire wire;
  private FileServer files;

  /** Serves the requests that belong to one phase of a task. */
  interface Phase {
    void serve(Request request) throws IOException;
  }

  Worker(JobConf job, Task.TaskReporter reporter) {
    this.job = job;
    this.reporter = reporter;
    attempt = TaskAttemptID.forName(job.get(MRJobConfig.TASK_ATTEMPT_ID));
  }

  /** Starts the process and sends its assignment. The secret goes nowhere but down this pipe. */
  void start(String servedFolder, byte[] shuffleSecret) throws IOException {
    process = new WorkerProcess();
    wire = process.wire();
    files = new FileServer(wire, job);

    TaskType type = attempt.getTaskType();
    String cores =
        type == TaskType.MAP ? MRJobConfig.MAP_CPU_VCORES : MRJobConfig.REDUCE_CPU_VCORES;
    // The NodeManager removes a container's folders, however it ends.
    String scratch = "/" + System.getenv("CONTAINER_ID");
    wire.writeText(attempt);
    wire.writeNumber((long) job.getMemoryRequired(type) << 20);
    wire.writeNumber(job.getInt(cores, 1));
    wire.writeList(Arrays.asList(job.getLocalDirs()), folder -> wire.writeText(folder + scratch));
    wire.writeText(FileOutputFormat.getWorkOutputPath(job));
    wire.writeText(servedFolder);
    wire.writeBlock(shuffleSecret, shuffleSecret.length);
  }

  /** Serves the rest of the task. */
  void finish() throws IOException {
    serveUntil(Request.DONE, files::serve);
    files.closeAll();
  }

  void serveUntil(Request last, Phase phase) throws IOException {
    try {
      for (Request request = wire.nextRequest(); request != last; request = wire.nextRequest()) {
        serve(request, phase);
      }
    } catch (EOFException e) {
      throw new TaskFailure("the overhand worker ended early: " + process.ending());
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  private void serve(Request request, Phase phase) throws IOException {
    if (request == null) {
      throw new EOFException();
    }
    switch (request) {
      case PROGRESS:
        relayProgress();
        break;
      case WARN:
        Warnings.add(job, attempt, wire.readText(), wire.readText());
        break;
      case FAILED:
        throw new TaskFailure(wire.readText());
      default:
        phase.serve(request);
    }
  }

  Wire wire() {
    return wire;
  }

  FileServer files() {
    return files;
  }

  private void relayProgress() throws IOException {
    reporter.setProgress(wire.readProgress());
    String status = wire.readText();
    if (!status.isEmpty()) {
      reporter.setStatus(status);
    }
    for (int left = wire.readInt(); left > 0; left--) {
      reporter.getCounter(wire.readText(), wire.readText()).setValue(wire.readNumber());
    }
  }

  @Override
  public void close() {
    if (process != null) {
      process.end();
    }
  }
}
