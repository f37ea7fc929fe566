package overhand.shim;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.mapred.JobID;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.mapred.TaskStatus;

/** Stands between overhand's fetchers and the application master. */
final class CopyPhase {
  private static final int EVENTS_PER_POLL = 1000;

  private final ShuffleConsumerPlugin.Context<?, ?> context;
  private final Wire wire;

  CopyPhase(ShuffleConsumerPlugin.Context<?, ?> context, Wire wire) {
    this.context = context;
    this.wire = wire;
  }

  /** Serves the fetchers' requests, and leaves the rest to {@code others}. */
  Session.Phase or(Session.Phase others) {
    return request -> {
      if (request == Request.COMPLETIONS) {
        int cursor = wire.readInt();
        wire.reply(() -> completions(cursor), events -> wire.writeList(events, this::writeEvent));
      } else if (request == Request.FETCH_FAILED) {
        context.getStatus().addFetchFailedMap(TaskAttemptID.forName(wire.readText()));
        // Report at once: two failures in one status update would count as one.
        context.getReduceTask().statusUpdate(context.getUmbilical());
      } else {
        others.serve(request);
      }
    };
  }

  /** Moves the task on to its sort phase. */
  void complete() throws IOException {
    context.getCopyPhase().complete();
    context.getStatus().setPhase(TaskStatus.Phase.SORT);
    context.getReduceTask().statusUpdate(context.getUmbilical());
  }

  private List<TaskCompletionEvent> completions(int cursor) throws IOException {
    TaskAttemptID reducer = TaskAttemptID.downgrade(context.getReduceId());
    JobID job = reducer.getJobID();
    return Arrays.asList(
        context
            .getUmbilical()
            .getMapCompletionEvents(job, cursor, EVENTS_PER_POLL, reducer)
            .getMapTaskCompletionEvents());
  }

  private void writeEvent(TaskCompletionEvent event) throws IOException {
    wire.writeText(event.getTaskAttemptId());
    wire.writeText(event.getTaskStatus());
    wire.writeText(String.valueOf(event.getTaskTrackerHttp()));
    wire.writeNumber(Math.max(0, event.getTaskRunTime()));
  }
}
