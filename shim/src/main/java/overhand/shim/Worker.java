package overhand.shim;

import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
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
  private Session session;
  private Wire wire;
  private FileServer files;

  Worker(JobConf job, Task.TaskReporter reporter) {
    this.job = job;
    this.reporter = reporter;
    attempt = TaskAttemptID.forName(job.get(MRJobConfig.TASK_ATTEMPT_ID));
  }

  /** Starts the process and sends its assignment. The secret goes nowhere but down this pipe. */
  void start(String servedFolder, byte[] shuffleSecret) throws IOException {
    WorkerProcess process =
        new WorkerProcess("./" + WorkerProcess.LINK, "yarn", Collections.emptyMap());
    session = new Session(process, reporter, reporter::setProgress);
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

  void serveUntil(Request last, Session.Phase phase) throws IOException {
    session.serveUntil(
        last,
        request -> {
          if (request == Request.WARN) {
            Warnings.add(job, attempt, wire.readText(), wire.readText());
          } else {
            phase.serve(request);
          }
        });
  }

  Wire wire() {
    return wire;
  }

  FileServer files() {
    return files;
  }

  @Override
  public void close() {
    if (session != null) {
      session.close();
    }
  }
}
