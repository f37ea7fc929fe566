package overhand.shim;

import java.io.InputStream;

/** Reads part of an array. Unlike the stream under Hadoop's buffers, it takes no lock. */
final class Slice extends InputStream {
  private byte[] bytes;
  private int position;
  private int end;

  void reset(byte[] bytes, int start, int length) {
    this.bytes = bytes;
    position = start;
    end = start + length;
  }

  @Override
  public int read() {
    return position < end ? bytes[position++] & 0xff : -1;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    if (position == end) {
      return -1;
    }
    int taken = Math.min(length, end - position);
    System.arraycopy(bytes, position, target, offset, taken);
    position += taken;
    return taken;
  }

  @Override
  public int available() {
    return end - position;
  }
}
