package overhand.shim;

import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;

/** The binary and the shim among a Java job's cached files. */
final class Shipment {
  private static final String BINARY_FRAGMENT = "#" + WorkerProcess.LINK;

  /** The lists that have an item for each cached file. */
  private static final String[] CACHE_LISTS = {
    MRJobConfig.CACHE_FILES,
    MRJobConfig.CACHE_LOCALFILES,
    MRJobConfig.CACHE_FILES_SIZES,
    MRJobConfig.CACHE_FILE_TIMESTAMPS,
    MRJobConfig.CACHE_FILE_VISIBILITIES,
  };

  private Shipment() {}

  static boolean isOnYarn(JobConf job) {
    return MRConfig.YARN_FRAMEWORK_NAME.equals(job.get(MRConfig.FRAMEWORK_NAME));
  }

  /** The local runner's link is in a folder that other jobs share, and may be missing. */
  static String binary(JobConf job) {
    if (!isOnYarn(job)) {
      for (String file : job.getStringCollection(MRJobConfig.FILES_FOR_SHARED_CACHE)) {
        if (file.startsWith("file:") && file.endsWith(BINARY_FRAGMENT)) {
          return URI.create(file).getPath();
        }
      }
    }
    return "./" + WorkerProcess.LINK;
  }

  /** Takes our files off the task's lists, since some jobs read every cached file as data. */
  static void hide(JobConf job) {
    List<String> files = new ArrayList<>(job.getStringCollection(MRJobConfig.CACHE_FILES));
    for (String name : CACHE_LISTS) {
      List<String> items = new ArrayList<>(job.getStringCollection(name));
      if (items.size() != files.size()) {
        continue;
      }
      for (int at = files.size() - 1; at >= 0; at--) {
        if (isOurs(files.get(at))) {
          items.remove(at);
        }
      }
      if (items.isEmpty()) {
        job.unset(name);
      } else {
        job.set(name, String.join(",", items));
      }
    }
  }

  private static boolean isOurs(String file) {
    String shim = Shipment.class.getProtectionDomain().getCodeSource().getLocation().getPath();
    return file.endsWith(BINARY_FRAGMENT) || file.endsWith("/" + new Path(shim).getName());
  }
}
