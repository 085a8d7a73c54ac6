import java.util.TreeMap;
import java.util.stream.IntStream;

/** Compiled code, the compilers and the garbage collector all take a share. */
public class Words {
    static int distinct(int round) {
        TreeMap<String, Integer> counts = new TreeMap<>();
        for (int i = 0; i < 150000; i++)
            counts.merge(Integer.toString((i * 7919 + round) % 100003, 36), 1, Integer::sum);
        return counts.size();
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 8).parallel().map(Words::distinct).sum());
    }
}
