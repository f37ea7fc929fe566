package overhand.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapreduce.Cluster;

/**
 * Brings tasks' warnings to the user. Hadoop passes on no text from an attempt that succeeds, so
 * each kind of warning is a file in a folder of the user's staging area.
 */
final class Warnings {
  private static final String FOLDER = "overhand.shim.warnings";

  /** Names a folder within that one, where workers leave the histories of their attempts. */
  private static final String HISTORY = "overhand.shim.history";

  private Warnings() {}

  static void setUp(Configuration job) throws IOException, InterruptedException {
    Cluster cluster = new Cluster(job);
    Path folder = new Path(cluster.getStagingAreaDir(), "overhand-" + UUID.randomUUID());
    cluster.close();
    job.set(FOLDER, folder.toString());
    Path history = new Path(folder, "_history");
    job.set(HISTORY, history.getFileSystem(job).makeQualified(history).toString());
  }

  static void add(Configuration job, TaskAttemptID attempt, String kind, String text)
      throws IOException {
    Path file = new Path(job.get(FOLDER), UUID.nameUUIDFromBytes(kind.getBytes(UTF_8)).toString());
    FileSystem files = file.getFileSystem(job);
    if (!files.exists(file)) {
      Path draft = new Path(file.getParent(), "_" + attempt);
      try (OutputStream out = files.create(draft)) {
        out.write((kind + "\0" + text).getBytes(UTF_8));
      }
      // The rename fails if another task has given the same kind of warning.
      files.rename(draft, file);
    }
  }

  /** Returns each kind and text, with a NUL between them, and removes the folder. */
  static List<String> take(Configuration job) throws IOException {
    Path folder = new Path(job.get(FOLDER));
    FileSystem files = folder.getFileSystem(job);
    List<String> warnings = new ArrayList<>();
    if (files.exists(folder)) {
      for (FileStatus file : files.listStatus(folder, path -> !path.getName().startsWith("_"))) {
        byte[] text = new byte[(int) file.getLen()];
        try (InputStream in = files.open(file.getPath())) {
          IOUtils.readFully(in, text, 0, text.length);
        }
        warnings.add(new String(text, UTF_8));
      }
      files.delete(folder, true);
    }
    return warnings;
  }
}
