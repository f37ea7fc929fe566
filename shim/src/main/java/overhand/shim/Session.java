package overhand.shim;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.util.function.Consumer;
import org.apache.hadoop.mapred.Reporter;

/** Takes the requests of a task's process, and serves those that may come in any phase. */
final class Session implements Closeable {
  /** For a phase that has no requests of its own. */
  static final Phase NOTHING =
      request -> {
        throw new IOException("the overhand worker sent " + request + " out of turn");
      };

  private final WorkerProcess process;
  private final Wire wire;
  private final Reporter reporter;
  private final Consumer<Float> progress;

  /** Serves the requests that belong to one phase of a task. */
  interface Phase {
    void serve(Request request) throws IOException;
  }

  Session(WorkerProcess process, Reporter reporter, Consumer<Float> progress) {
    this.process = process;
    this.wire = process.wire();
    this.reporter = reporter;
    this.progress = progress;
  }

  Wire wire() {
    return wire;
  }

  /** Returns when {@code last} has come, before its fields have been read. */
  void serveUntil(Request last, Phase phase) throws IOException {
    try {
      for (Request request = next(); request != last; request = next()) {
        serve(request, phase);
      }
    } catch (EOFException e) {
      throw new TaskFailure("the overhand worker ended early: " + process.ending());
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** A process that has gone shows as the end of one pipe, or as a failure to write the other. */
  private Request next() {
    try {
      return wire.nextRequest();
    } catch (IOException e) {
      return null;
    }
  }

  private void serve(Request request, Phase phase) throws IOException {
    if (request == null) {
      throw new EOFException();
    }
    switch (request) {
      case PROGRESS:
        relayProgress();
        break;
      case FAILED:
        throw new TaskFailure(wire.readText());
      default:
        phase.serve(request);
    }
  }

  private void relayProgress() throws IOException {
    progress.accept(wire.readProgress());
    reporter.progress();
    String status = wire.readText();
    if (!status.isEmpty()) {
      reporter.setStatus(status);
    }
    for (int left = wire.readInt(); left > 0; left--) {
      reporter.getCounter(wire.readText(), wire.readText()).setValue(wire.readNumber());
    }
  }

  @Override
  public void close() {
    process.end();
  }
}
