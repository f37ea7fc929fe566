package overhand.shim;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Lists, reads and writes the files of any file system that Hadoop knows. */
final class FileServer {
  private final Wire wire;
  private final Configuration conf;
  private final Map<Long, Closeable> streams = new HashMap<>();
  private final byte[] block = new byte[Wire.BLOCK_SIZE];
  private long nextHandle;

  FileServer(Wire wire, Configuration conf) {
    this.wire = wire;
    this.conf = conf;
  }

  /** A failure to write or close has no reply to go in, so it is thrown and ends the task. */
  void serve(Request request) throws IOException {
    switch (request) {
      case READ:
        read((FSDataInputStream) streams.get(wire.readNumber()), wire.readNumber(), wire.readInt());
        break;
      case WRITE:
        ((OutputStream) streams.get(wire.readNumber())).write(block, 0, wire.readBlock(block));
        break;
      case CLOSE:
        streams.remove(wire.readNumber()).close();
        break;
      default:
        serve(request, wire.readText());
    }
  }

  private void serve(Request request, String name) throws IOException {
    switch (request) {
      case STATUS:
        wire.reply(() -> home(name).getFileStatus(new Path(name)), this::writeEntry);
        break;
      case LIST:
        wire.reply(
            () -> Arrays.asList(home(name).listStatus(new Path(name))),
            entries -> wire.writeList(entries, this::writeEntry));
        break;
      case OPEN:
        wire.reply(() -> home(name).open(new Path(name)), this::writeHandle);
        break;
      case CREATE:
        wire.reply(() -> home(name).create(new Path(name), false), this::writeHandle);
        break;
      case REMOVE:
        boolean recursive = wire.readNumber() != 0;
        wire.reply(() -> home(name).delete(new Path(name), recursive), existed -> { });
        break;
      default:
        throw new IOException("unexpected request " + request);
    }
  }

  /** Closes what is still open, so that nothing is committed unfinished. */
  void closeAll() throws IOException {
    for (Closeable stream : streams.values()) {
      stream.close();
    }
    streams.clear();
  }

  private FileSystem home(String name) throws IOException {
    return new Path(name).getFileSystem(conf);
  }

  private void writeEntry(FileStatus entry) throws IOException {
    wire.writeText(entry.getPath().getName());
    wire.writeNumber(entry.isDirectory() ? 1 : 0);
    wire.writeNumber(entry.getLen());
    wire.writeNumber(entry.getModificationTime());
  }

  private void writeHandle(Closeable stream) throws IOException {
    streams.put(nextHandle, stream);
    wire.writeNumber(nextHandle++);
  }

  private void read(FSDataInputStream stream, long offset, int wanted) throws IOException {
    wire.reply(() -> fill(stream, offset, wanted), length -> wire.writeBlock(block, length));
  }

  /** Seeks rather than reads by position, which would ask a DataNode anew for each block. */
  private int fill(FSDataInputStream stream, long offset, int wanted) throws IOException {
    if (stream.getPos() != offset) {
      stream.seek(offset);
    }
    int length = 0;
    for (int count = 0; count >= 0 && length < wanted; length += Math.max(count, 0)) {
      count = stream.read(block, length, wanted - length);
    }
    return length;
  }
}
