import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.util.ToolRunner;

/** Runs each line of a file as the arguments of Hadoop's {@code fs}, in one JVM. */
public final class FsScript {
  private FsScript() {}

  /** Prints each line, then what it printed on either stream, then its exit status. */
  public static void main(String[] args) throws Exception {
    System.setErr(System.out);
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      System.out.println("$ " + line);
      int status = ToolRunner.run(new FsShell(new Configuration()), line.split(" "));
      System.out.println("[" + (status & 255) + "]");
    }
  }
}
