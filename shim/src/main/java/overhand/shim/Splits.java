package overhand.shim;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapred.InputFormat;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.util.StringUtils;

/** Tells Hadoop how many maps the plan has and where their data lies. It reads nothing. */
public final class Splits implements InputFormat<NullWritable, NullWritable> {
  private static final String HOSTS = "overhand.shim.hosts";

  /** Takes the hosts of each split, in input order, as lists with commas. */
  static void set(JobConf job, List<String> hosts) {
    job.setNumMapTasks(hosts.size());
    job.set(HOSTS, String.join(";", hosts));
    job.setInputFormat(Splits.class);
  }

  @Override
  public InputSplit[] getSplits(JobConf job, int count) {
    String[] hosts = job.getRaw(HOSTS).split(";", -1);
    // The list of hosts may be long, and tasks have no use for it.
    job.unset(HOSTS);
    InputSplit[] splits = new InputSplit[count];
    for (int rank = 0; rank < count; rank++) {
      splits[rank] = new Ranked(rank, StringUtils.getTrimmedStrings(hosts[rank]));
    }
    return splits;
  }

  @Override
  public RecordReader<NullWritable, NullWritable> getRecordReader(
      InputSplit split, JobConf job, Reporter reporter) {
    return new NoRecords();
  }

  /** A split, known by its rank in input order. */
  public static final class Ranked implements InputSplit {
    private final String[] hosts;
    private int rank;

    /** Makes an empty split for Hadoop, which then calls {@link #readFields}. */
    public Ranked() {
      this(0, new String[0]);
    }

    Ranked(int rank, String[] hosts) {
      this.rank = rank;
      this.hosts = hosts;
    }

    int rank() {
      return rank;
    }

    /**
     * Hadoop numbers maps by this length, longest first. So a map's number is its rank, which
     * reaches reducers in the attempt id that heads each fetched segment.
     */
    @Override
    public long getLength() {
      return Integer.MAX_VALUE - rank;
    }

    @Override
    public String[] getLocations() {
      return hosts;
    }

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeInt(rank);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      rank = in.readInt();
    }
  }

  private static final class NoRecords implements RecordReader<NullWritable, NullWritable> {
    @Override
    public boolean next(NullWritable key, NullWritable value) {
      return false;
    }

    @Override
    public NullWritable createKey() {
      return NullWritable.get();
    }

    @Override
    public NullWritable createValue() {
      return NullWritable.get();
    }

    @Override
    public long getPos() {
      return 0;
    }

    @Override
    public float getProgress() {
      return 0;
    }

    @Override
    public void close() {}
  }
}
