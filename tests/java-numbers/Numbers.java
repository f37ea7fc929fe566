import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.util.SplittableRandom;

/** Prints lines of "double" or "float", a value's bits in hexadecimal, and its toString. */
public final class Numbers {
    private static final PrintStream OUT = new PrintStream(new BufferedOutputStream(System.out));

    public static void main(String[] args) {
        for (int exponent = -1075; exponent <= 1024; exponent++) {
            printNeighbourhood(Math.scalb(1.0, exponent));
        }
        for (int exponent = -324; exponent <= 309; exponent++) {
            for (int digit = 1; digit <= 9; digit++) {
                printNeighbourhood(Double.parseDouble(digit + "e" + exponent));
            }
        }
        for (int bits = 0; bits < 1000; bits++) {
            print(Double.longBitsToDouble(bits));
            print(Float.intBitsToFloat(bits));
        }
        SplittableRandom random = new SplittableRandom(1);
        for (int round = 0; round < 200_000; round++) {
            print(Double.longBitsToDouble(random.nextLong()));
            print(Float.intBitsToFloat(random.nextInt()));
            // A few binary places leave an exact decimal that is one digit too long: a tie.
            print(Math.scalb((double) (random.nextLong() >> random.nextInt(10, 30)), -random.nextInt(20)));
            print(Math.scalb((float) (random.nextInt() >> random.nextInt(7, 16)), -random.nextInt(10)));
            print(random.nextInt() / Math.pow(10, random.nextInt(14)));
        }
        OUT.flush();
    }

    private static void printNeighbourhood(double value) {
        print(value);
        print(Math.nextUp(value));
        print(Math.nextDown(value));
        print((float) value);
        print(Math.nextUp((float) value));
        print(Math.nextDown((float) value));
    }

    private static void print(double value) {
        OUT.println("double " + Long.toHexString(Double.doubleToRawLongBits(value)) + " " + value);
    }

    private static void print(float value) {
        OUT.println("float " + Integer.toHexString(Float.floatToRawIntBits(value)) + " " + value);
    }
}
