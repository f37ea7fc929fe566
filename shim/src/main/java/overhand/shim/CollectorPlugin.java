package overhand.shim;

import java.io.IOException;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.MapTask;
import org.apache.hadoop.mapred.TaskAttemptID;

/** The map side of a Java job's shuffle: overhand's if it can be, and Hadoop's if not. */
public final class CollectorPlugin<K, V> implements MapOutputCollector<K, V> {
  private MapOutputCollector<K, V> chosen;

  @Override
  public void init(Context context) throws IOException, ClassNotFoundException {
    Shipment.hide(context.getJobConf());
    TaskAttemptID attempt = context.getMapTask().getTaskID();
    try {
      chosen = NativeCollector.start(context);
      Fallback.countNative(attempt, context.getReporter());
    } catch (Fallback fallback) {
      fallback.report(attempt, context.getReporter());
      chosen = new MapTask.MapOutputBuffer<>();
    }
    chosen.init(context);
  }

  @Override
  public void collect(K key, V value, int partition) throws IOException, InterruptedException {
    chosen.collect(key, value, partition);
  }

  @Override
  public void flush() throws IOException, InterruptedException, ClassNotFoundException {
    chosen.flush();
  }

  @Override
  public void close() throws IOException, InterruptedException {
    chosen.close();
  }
}
