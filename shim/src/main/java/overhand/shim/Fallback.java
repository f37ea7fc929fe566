package overhand.shim;

import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskType;
import org.slf4j.LoggerFactory;

/** Why a task of a Java job must use Hadoop's own shuffle. */
final class Fallback extends Exception {
  private static final long serialVersionUID = 1;
  private static final String GROUP = "overhand";

  private final Reason reason;

  /** Each ends the name of a counter. */
  enum Reason {
    KEY("unknown key"),
    COMPARATOR("unknown comparator"),
    SERIALISATION("unknown serialisation"),
    CODEC("unknown codec"),
    ENCRYPTION("encryption"),
    SETTING("a setting"),
    MEMORY("no memory to spare"),
    LAST_ATTEMPT("last attempt"),
    START("cannot start");

    private final String words;

    Reason(String words) {
      this.words = words;
    }
  }

  Fallback(Reason reason, String detail) {
    super(detail);
    this.reason = reason;
  }

  /** Counts a task that runs on overhand's shuffle. */
  static void countNative(TaskAttemptID attempt, Reporter reporter) {
    reporter.incrCounter(GROUP, tasks(attempt) + " on overhand's shuffle", 1);
  }

  /** Says why in the log, and in a counter. */
  void report(TaskAttemptID attempt, Reporter reporter) {
    LoggerFactory.getLogger(Fallback.class)
        .warn("{} uses Hadoop's own shuffle ({}): {}", attempt, reason.words, getMessage());
    reporter.incrCounter(GROUP, tasks(attempt) + " on Hadoop's shuffle: " + reason.words, 1);
  }

  private static String tasks(TaskAttemptID attempt) {
    return attempt.getTaskType() == TaskType.MAP ? "Maps" : "Reducers";
  }
}
