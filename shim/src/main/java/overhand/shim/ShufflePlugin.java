package overhand.shim;

import java.io.IOException;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapreduce.task.reduce.Shuffle;

/** The reduce side of a Java job's shuffle: overhand's if it can be, and Hadoop's if not. */
public final class ShufflePlugin<K, V> implements ShuffleConsumerPlugin<K, V> {
  private ShuffleConsumerPlugin<K, V> chosen;

  @Override
  public void init(Context<K, V> context) {
    Shipment.hide(context.getJobConf());
    try {
      chosen = NativeShuffle.start(context);
      Fallback.countNative(context.getReduceId(), context.getReporter());
    } catch (Fallback fallback) {
      fallback.report(context.getReduceId(), context.getReporter());
      chosen = new Shuffle<>();
    }
    chosen.init(context);
  }

  @Override
  public RawKeyValueIterator run() throws IOException, InterruptedException {
    return chosen.run();
  }

  @Override
  public void close() {
    chosen.close();
  }
}
