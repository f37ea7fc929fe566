package overhand.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The shipped {@code overhand} binary, running in the task's folder. */
final class WorkerProcess {
  /** The binary's name in a container's folder. */
  static final String LINK = "overhand-binary";

  private static final String COMMAND = "OVERHAND_WORKER=$$:$1 exec \"$0\"";
  private static final int KEPT_STDERR = 4096;
  private static final int PATIENCE_SECONDS = 5;

  private final Process process;
  private final Wire wire;
  private final Thread stderrCopier = new Thread(this::copyStderr, "overhand stderr");
  private final ByteArrayOutputStream lastStderr = new ByteArrayOutputStream();

  /** Returns when the binary has shown that it runs here. */
  WorkerProcess(String binary, String work, Map<String, String> environment) throws IOException {
    ProcessBuilder builder = new ProcessBuilder("/bin/sh", "-c", COMMAND, binary, work);
    builder.environment().putAll(environment);
    process = builder.start();
    stderrCopier.setDaemon(true);
    stderrCopier.start();
    wire = new Wire(process.getInputStream(), process.getOutputStream());
    boolean understood;
    try {
      understood = wire.greet();
    } catch (IOException e) {
      throw cannotStart(ending());
    }
    if (!understood) {
      end();
      throw cannotStart("it is of another version than the shim");
    }
  }

  private static TaskFailure cannotStart(String reason) {
    return new TaskFailure(
        String.format(
            "the overhand binary cannot start on the node %s (%s): %s%n"
                + "Build one that suits the nodes, and name it in overhand.yarn.binary",
            System.getenv().getOrDefault("NM_HOST", "localhost"),
            System.getProperty("os.arch"),
            reason));
  }

  Wire wire() {
    return wire;
  }

  /** Ends the process, and says how it went: its exit status and the end of its stderr. */
  String ending() {
    end();
    String status = process.isAlive() ? "no answer" : "exit status " + process.exitValue();
    return (status + "\n" + new String(lastStderr.toByteArray(), UTF_8)).trim();
  }

  /** Closes the process's pipes, at which it stops its scripts and exits. */
  void end() {
    try (InputStream requests = process.getInputStream()) {
      process.getOutputStream().close();
    } catch (IOException expected) {
      // The process has exited already.
    }
    try {
      if (!process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
        process.destroy();
      }
      stderrCopier.join(TimeUnit.SECONDS.toMillis(1));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Copies the process's stderr to the container's log, and keeps the end for a message. */
  private void copyStderr() {
    byte[] buffer = new byte[KEPT_STDERR];
    try (InputStream stderr = process.getErrorStream()) {
      for (int length; (length = stderr.read(buffer)) >= 0; ) {
        System.err.write(buffer, 0, length);
        if (lastStderr.size() >= KEPT_STDERR) {
          lastStderr.reset();
        }
        lastStderr.write(buffer, 0, length);
      }
    } catch (IOException expected) {
      // The process was destroyed.
    }
  }
}
