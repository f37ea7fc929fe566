package overhand.shim;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.mapred.JobID;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.mapred.TaskStatus;
import org.apache.hadoop.util.Progress;

/**
 * Hands a whole reduce task to a worker. It copies during {@link #run}, and reduces while Hadoop
 * waits for the first record, of which there are none. So Hadoop's phases keep their meaning.
 */
public final class ReduceHook<K, V> implements ShuffleConsumerPlugin<K, V>, RawKeyValueIterator {
  private static final int EVENTS_PER_POLL = 1000;

  private Context<K, V> context;
  private Worker worker;

  @Override
  public void init(Context<K, V> context) {
    this.context = context;
    worker = new Worker(context.getJobConf(), (Task.TaskReporter) context.getReporter());
  }

  @Override
  public RawKeyValueIterator run() throws IOException {
    worker.start("", context.getReduceTask().getShuffleSecret().getEncoded());
    worker.serveUntil(Request.MERGED, this::serveCopy);
    context.getCopyPhase().complete();
    context.getStatus().setPhase(TaskStatus.Phase.SORT);
    context.getReduceTask().statusUpdate(context.getUmbilical());
    return this;
  }

  private void serveCopy(Request request) throws IOException {
    Wire wire = worker.wire();
    if (request == Request.COMPLETIONS) {
      int cursor = wire.readInt();
      wire.reply(
          () -> completions(cursor),
          events -> wire.writeList(events, event -> writeEvent(event, wire)));
    } else if (request == Request.FETCH_FAILED) {
      context.getStatus().addFetchFailedMap(TaskAttemptID.forName(wire.readText()));
      // Report at once: two failures in one status update would count as one.
      context.getReduceTask().statusUpdate(context.getUmbilical());
    } else {
      worker.files().serve(request);
    }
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

  private static void writeEvent(TaskCompletionEvent event, Wire wire) throws IOException {
    wire.writeText(event.getTaskAttemptId());
    wire.writeText(event.getTaskStatus());
    wire.writeText(String.valueOf(event.getTaskTrackerHttp()));
    wire.writeNumber(Math.max(0, event.getTaskRunTime()));
  }

  @Override
  public boolean next() throws IOException {
    worker.finish();
    return false;
  }

  @Override
  public DataInputBuffer getKey() {
    throw new IllegalStateException("records stay in the worker");
  }

  @Override
  public DataInputBuffer getValue() {
    return getKey();
  }

  @Override
  public Progress getProgress() {
    return context.getMergePhase();
  }

  @Override
  public void close() {
    worker.close();
  }
}
