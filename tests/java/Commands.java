import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.security.Permission;
import java.util.Arrays;

/**
 * Runs many programs in one JVM. Each line of input is a class and its arguments, with NULs between
 * them. What the program prints is followed by a line {@code exit STATUS}.
 */
public final class Commands {
  private Commands() {}

  /** Runs until the input ends. */
  @SuppressWarnings("removal")
  public static void main(String[] args) throws Exception {
    PrintStream out = System.out;
    System.setErr(out);
    System.setSecurityManager(new NoExit());
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    BufferedReader in =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      // Hadoop has added the last program's -libjars to this thread's loader.
      Thread.currentThread().setContextClassLoader(loader);
      out.println("\nexit " + run(line.split("\0")));
    }
    Runtime.getRuntime().halt(0);
  }

  private static int run(String[] words) throws ReflectiveOperationException {
    Object args = Arrays.copyOfRange(words, 1, words.length);
    try {
      Class.forName(words[0]).getMethod("main", String[].class).invoke(null, args);
      return 0;
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof Exit exit) {
        return exit.status;
      }
      e.printStackTrace();
      return 1;
    }
  }

  private static final class Exit extends SecurityException {
    private final int status;

    Exit(int status) {
      this.status = status;
    }
  }

  @SuppressWarnings("removal")
  private static final class NoExit extends SecurityManager {
    @Override
    public void checkPermission(Permission permission) {}

    @Override
    public void checkPermission(Permission permission, Object context) {}

    @Override
    public void checkExit(int status) {
      if (Arrays.stream(new Throwable().getStackTrace())
          .noneMatch(frame -> frame.getMethodName().equals("halt"))) {
        throw new Exit(status);
      }
    }
  }
}
