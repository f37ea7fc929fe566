package overhand.shim;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.CounterGroup;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TaskCompletionEvent;

/** A job that the cluster has taken. */
final class SubmittedJob {
  private static final int EVENTS_PER_CALL = 1000;

  private final JobConf conf;
  private final Job job;
  private JobStatus status;
  private int eventsSeen;

  SubmittedJob(JobConf conf) throws IOException, InterruptedException {
    this.conf = conf;
    job = Job.getInstance(conf);
    job.getConfiguration().setBoolean(Job.USED_GENERIC_PARSER, true);
    try {
      job.submit();
    } catch (ClassNotFoundException e) {
      throw new IOException(e);
    }
  }

  Job job() {
    return job;
  }

  void poll(Wire wire) throws IOException {
    wire.reply(
        () -> {
          // The status is read before the events, so that an ended job has no events left unread.
          status = job.getStatus();
          return newlyEnded();
        },
        ended -> {
          wire.writeText(status.getState());
          wire.writeProgress(status.getMapProgress());
          wire.writeProgress(status.getReduceProgress());
          wire.writeList(ended, attempt -> attempt.write(wire));
        });
  }

  private List<EndedAttempt> newlyEnded() throws IOException, InterruptedException {
    List<EndedAttempt> ended = new ArrayList<>();
    TaskCompletionEvent[] events;
    do {
      events = job.getTaskCompletionEvents(eventsSeen + ended.size(), EVENTS_PER_CALL);
      for (TaskCompletionEvent event : events) {
        boolean succeeded = event.getStatus() == TaskCompletionEvent.Status.SUCCEEDED;
        String[] why = succeeded ? null : job.getTaskDiagnostics(event.getTaskAttemptId());
        ended.add(new EndedAttempt(event, why == null ? "" : String.join("\n", why)));
      }
    } while (events.length == EVENTS_PER_CALL);
    eventsSeen += ended.size();
    return ended;
  }

  void result(Wire wire) throws IOException {
    List<String> warnings = new ArrayList<>();
    wire.reply(
        () -> {
          warnings.addAll(Warnings.take(conf));
          return job.getCounters();
        },
        counters -> {
          wire.writeText(String.valueOf(status.getFailureInfo()));
          wire.writeList(warnings, wire::writeText);
          // Hadoop has no counters for an ended job if there is no history server.
          writeCounters(counters == null ? new Counters() : counters, wire);
        });
  }

  private static void writeCounters(Counters counters, Wire wire) throws IOException {
    wire.writeNumber(counters.countCounters());
    for (CounterGroup group : counters) {
      for (Counter counter : group) {
        wire.writeText(group.getDisplayName());
        wire.writeText(counter.getDisplayName());
        wire.writeNumber(counter.getValue());
      }
    }
  }

  /** Kills the job if it still runs, and clears up after one that did not succeed. */
  void end() throws IOException {
    if (status == null || !status.isJobComplete()) {
      job.killJob();
    }
    Warnings.take(conf);
    // Hadoop leaves the empty folder that it made, which would refuse the next try.
    Path output = FileOutputFormat.getOutputPath(conf);
    FileSystem files = output.getFileSystem(conf);
    boolean succeeded = status != null && status.getState() == JobStatus.State.SUCCEEDED;
    if (!succeeded && files.exists(output) && files.listStatus(output).length == 0) {
      files.delete(output, false);
    }
  }

  /** How an attempt ended, and Hadoop's reason if it did not succeed. */
  private static final class EndedAttempt {
    private final TaskCompletionEvent event;
    private final String diagnostics;

    EndedAttempt(TaskCompletionEvent event, String diagnostics) {
      this.event = event;
      this.diagnostics = diagnostics;
    }

    void write(Wire wire) throws IOException {
      wire.writeText(event.getTaskAttemptId());
      wire.writeText(event.getStatus());
      wire.writeText(String.valueOf(event.getTaskTrackerHttp()));
      wire.writeNumber(Math.max(0, event.getTaskRunTime()));
      wire.writeText(diagnostics);
    }
  }
}
