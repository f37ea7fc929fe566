package overhand.shim;

import java.io.IOException;
import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.util.Progress;

/**
 * Hands a whole reduce task to a worker. It copies during {@link #run}, and reduces while Hadoop
 * waits for the first record, of which there are none. So Hadoop's phases keep their meaning.
 */
public final class ReduceHook<K, V> implements ShuffleConsumerPlugin<K, V>, RawKeyValueIterator {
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
    CopyPhase copy = new CopyPhase(context, worker.wire());
    worker.serveUntil(Request.MERGED, copy.or(worker.files()::serve));
    copy.complete();
    return this;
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
