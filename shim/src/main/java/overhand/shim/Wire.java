package overhand.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;

/**
 * The two pipes to {@code overhand}. A number is eight bytes, big-endian. A block, a text (UTF-8)
 * and a list each follow their length. A reply starts with a number that says how it went.
 */
final class Wire {
  /** The most that a block holds. */
  static final int BLOCK_SIZE = 256 << 10;

  private static final byte[] GREETING = "overhand shim protocol 1\n".getBytes(UTF_8);
  private static final Request[] REQUESTS = Request.values();
  private static final int OK = 0;
  private static final int NOT_FOUND = 1;
  private static final int ERROR = 2;

  private final DataInputStream in;
  private final DataOutputStream out;

  /** Work whose failure goes into the reply, and leaves the connection open. */
  interface Action<T> {
    T run() throws IOException, InterruptedException;
  }

  /** Writes the fields of a value. */
  interface Encoder<T> {
    void write(T value) throws IOException;
  }

  Wire(InputStream in, OutputStream out) {
    this.in = new DataInputStream(new BufferedInputStream(in));
    this.out = new DataOutputStream(new BufferedOutputStream(out));
  }

  /** Returns whether the other end speaks this version of the protocol. */
  boolean greet() throws IOException {
    out.write(GREETING);
    out.flush();
    byte[] theirs = new byte[GREETING.length];
    in.readFully(theirs);
    return Arrays.equals(theirs, GREETING);
  }

  /** Sends what has been written, and waits for a request. Null means that no more will come. */
  Request nextRequest() throws IOException {
    out.flush();
    int ordinal = in.read();
    return ordinal < 0 ? null : REQUESTS[ordinal];
  }

  /** Replies with the result of {@code action}, or with the reason why it has none. */
  <T> void reply(Action<T> action, Encoder<T> encoder) throws IOException {
    T result;
    try {
      result = action.run();
    } catch (IOException | InterruptedException | RuntimeException e) {
      writeNumber(e instanceof FileNotFoundException ? NOT_FOUND : ERROR);
      // A server's message goes on with its stack trace.
      writeText(e.getMessage() == null ? e.toString() : e.getMessage().split("\n\tat ", 2)[0]);
      return;
    }
    acknowledge();
    encoder.write(result);
  }

  /** Starts a reply that says that all went well. */
  void acknowledge() throws IOException {
    writeNumber(OK);
  }

  long readNumber() throws IOException {
    return in.readLong();
  }

  int readInt() throws IOException {
    return Math.toIntExact(in.readLong());
  }

  /** Reads a block into the start of {@code buffer}, and returns its length. */
  int readBlock(byte[] buffer) throws IOException {
    int length = readInt();
    in.readFully(buffer, 0, length);
    return length;
  }

  /** Reads a block whose length has been read. */
  void readBytes(byte[] buffer, int length) throws IOException {
    in.readFully(buffer, 0, length);
  }

  void flush() throws IOException {
    out.flush();
  }

  String readText() throws IOException {
    byte[] bytes = new byte[readInt()];
    in.readFully(bytes);
    return new String(bytes, UTF_8);
  }

  List<String> readTexts() throws IOException {
    List<String> texts = new ArrayList<>();
    for (int left = readInt(); left > 0; left--) {
      texts.add(readText());
    }
    return texts;
  }

  void writeNumber(long number) throws IOException {
    out.writeLong(number);
  }

  void writeBlock(byte[] buffer, int length) throws IOException {
    writeNumber(length);
    out.write(buffer, 0, length);
  }

  void writeText(Object text) throws IOException {
    byte[] bytes = text.toString().getBytes(UTF_8);
    writeBlock(bytes, bytes.length);
  }

  <T> void writeList(Collection<T> items, Encoder<T> encoder) throws IOException {
    writeNumber(items.size());
    for (T item : items) {
      encoder.write(item);
    }
  }

  /** Progress travels in millionths. */
  float readProgress() throws IOException {
    return readNumber() / 1e6f;
  }

  void writeProgress(float progress) throws IOException {
    writeNumber(Math.round(progress * 1e6));
  }
}
