import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.ByteWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.ShortWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VIntWritable;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * A job whose classes all come from its options. By default each line of input seeds random records
 * of the job's types, and the reducer writes a digest of each key's values, whatever their order.
 */
public final class RandomRecords extends Configured implements Tool {
  private static final double[] REALS = {
    Double.NaN, Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY, -0.0, 0.0, Double.MIN_VALUE
  };

  /** Takes the input and the output. */
  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new RandomRecords(), args));
  }

  @Override
  public int run(String[] args) throws Exception {
    Configuration conf = getConf();
    if (conf.get("mapred.mapper.class") == null) {
      conf.setIfUnset("mapreduce.job.map.class", Generate.class.getName());
    }
    if (conf.get("mapred.reducer.class") == null) {
      conf.setIfUnset("mapreduce.job.reduce.class", Digest.class.getName());
    }
    Job job = Job.getInstance(conf);
    job.setJarByClass(RandomRecords.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  /** Numbers of every size and sign, and texts of every length up to {@code longest}. */
  static Object random(Class<?> type, Random rng, int longest) {
    long number = rng.nextLong() >> rng.nextInt(64);
    double real = rng.nextInt(4) == 0 ? REALS[rng.nextInt(REALS.length)] : number / 7.0;
    byte[] bytes = new byte[rng.nextInt(50) == 0 ? rng.nextInt(longest) : rng.nextInt(6)];
    for (int at = 0; at < bytes.length; at++) {
      bytes[at] = (byte) "\0aé".charAt(rng.nextInt(3));
    }
    return switch (type.getSimpleName()) {
      case "Text" -> new Text(new String(bytes, StandardCharsets.ISO_8859_1));
      case "Words" -> new Parts.Words(number + " " + rng.nextInt(9));
      case "BytesWritable" -> new BytesWritable(bytes);
      case "BooleanWritable" -> new BooleanWritable(number < 0);
      case "ByteWritable" -> new ByteWritable((byte) number);
      case "ShortWritable" -> new ShortWritable((short) number);
      case "IntWritable" -> new IntWritable((int) number);
      case "LongWritable" -> new LongWritable(number);
      case "VIntWritable" -> new VIntWritable((int) number);
      case "VLongWritable" -> new VLongWritable(number);
      case "FloatWritable" -> new FloatWritable((float) real);
      case "DoubleWritable" -> new DoubleWritable(real);
      case "NullWritable" -> NullWritable.get();
      case "Long" -> number;
      default -> throw new IllegalArgumentException(type.getName());
    };
  }

  /** Emits {@code test.records} for each line. */
  public static class Generate extends Mapper<Object, Text, Object, Object> {
    @Override
    protected void map(Object offset, Text line, Context context)
        throws IOException, InterruptedException {
      Random rng = new Random(line.hashCode());
      Class<?> keyClass = context.getMapOutputKeyClass();
      Class<?> valueClass = context.getMapOutputValueClass();
      int longest = context.getConfiguration().getInt("test.longest", 300);
      for (int left = context.getConfiguration().getInt("test.records", 500); left > 0; left--) {
        context.write(random(keyClass, rng, longest), random(valueClass, rng, longest));
      }
    }
  }

  /** Writes each key with the number of its values and the sum of their hashes. */
  public static final class Digest extends Reducer<Object, Object, Object, String> {
    @Override
    protected void reduce(Object key, Iterable<Object> values, Context context)
        throws IOException, InterruptedException {
      long count = 0;
      long sum = 0;
      for (Object value : values) {
        count++;
        sum += value.hashCode();
      }
      context.write(key, count + " " + sum);
    }
  }
}
