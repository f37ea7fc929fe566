package overhand.shim;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.security.TokenCache;

/**
 * What {@code hadoop jar} runs: serves one job's submission, and kills the job if the requests end
 * before it does. They come on standard input; the one argument names the file for the replies,
 * since a site's scripts and loggers may write to standard output.
 */
public final class Submitter {
  private final Wire wire;
  private final JobConf job = new JobConf();
  private final FileServer files;
  private SubmittedJob submitted;

  private Submitter(Wire wire) {
    this.wire = wire;
    files = new FileServer(wire, job);
  }

  /** Serves requests until they end. */
  public static void main(String[] args) throws IOException, InterruptedException {
    Wire wire = new Wire(new FileInputStream(FileDescriptor.in), new FileOutputStream(args[0]));
    if (wire.greet()) {
      new Submitter(wire).serve();
    }
    // Hadoop's clients may have left threads behind.
    System.exit(0);
  }

  private void serve() throws IOException, InterruptedException {
    try {
      for (Request request; (request = wire.nextRequest()) != null; ) {
        serve(request);
      }
    } finally {
      if (submitted != null) {
        submitted.end();
      }
    }
  }

  private void serve(Request request) throws IOException {
    switch (request) {
      case CONFIGURE:
        configure();
        break;
      case SUBMIT:
        submit();
        break;
      case POLL:
        submitted.poll(wire);
        break;
      case RESULT:
        submitted.result(wire);
        break;
      default:
        files.serve(request);
    }
  }

  private void configure() throws IOException {
    JobConf site = new JobConf(job);
    for (int left = wire.readInt(); left > 0; left--) {
      job.set(wire.readText(), wire.readText());
    }
    List<String> wanted = wire.readTexts();
    wire.reply(
        () -> {
          JobSetup.check(site, job);
          JobSetup.shrinkHeaps(job);
          Warnings.setUp(job);
          return FileSystem.get(job).getWorkingDirectory();
        },
        home -> {
          wire.writeText(home);
          wire.writeList(wanted, name -> wire.writeText(job.get(name, "")));
        });
  }

  private void submit() throws IOException {
    String output = wire.readText();
    List<String> shipped = wire.readTexts();
    List<String> archives = wire.readTexts();
    List<String> fileSystems = wire.readTexts();
    List<String> splitFiles = new ArrayList<>();
    List<Long> splitOffsets = new ArrayList<>();
    for (int left = wire.readInt(); left > 0; left--) {
      splitFiles.add(wire.readText());
      splitOffsets.add(wire.readNumber());
    }
    wire.reply(
        () -> {
          Path[] roots = fileSystems.stream().map(Path::new).toArray(Path[]::new);
          TokenCache.obtainTokensForNamenodes(job.getCredentials(), roots, job);
          Splits.set(job, Locality.hosts(job, splitFiles, splitOffsets));
          FileOutputFormat.setOutputPath(job, new Path(output));
          ship("tmpfiles", shipped);
          ship("tmparchives", archives);
          JobSetup.installHooks(job);
          submitted = new SubmittedJob(job);
          return submitted.job();
        },
        (Job running) -> {
          wire.writeText(running.getJobID());
          wire.writeText(running.getTrackingURL());
        });
  }

  /** These are the properties behind {@code -files} and {@code -archives}. */
  private void ship(String property, List<String> uris) {
    if (!uris.isEmpty()) {
      job.set(property, String.join(",", uris));
    }
  }
}
