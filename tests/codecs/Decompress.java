import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

/** Decompresses each file into FILE.plain, with the codec that Hadoop chooses for its name. */
public final class Decompress {
    public static void main(String[] files) throws IOException {
        CompressionCodecFactory codecs = new CompressionCodecFactory(new Configuration());
        for (String file : files) {
            try (InputStream in = codecs.getCodec(new Path(file)).createInputStream(new FileInputStream(file));
                    OutputStream out = new FileOutputStream(file + ".plain")) {
                in.transferTo(out);
            }
        }
    }
}
