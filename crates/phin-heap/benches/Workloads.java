import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** The workloads of heap.rs, for HotSpot. Runs the one named, and prints the time that its collections took. */
public class Workloads {
    static final class Node {
        int value;
        Node left;
        Node right;
    }

    /** Holds what must stay alive or escape, so that the compiler removes no allocation. */
    static Object kept;
    static Object latest;
    static int seed = 1;

    static int below(int bound) {
        seed = seed * 1_664_525 + 1_013_904_223;
        return (seed >>> 4) % bound;
    }

    static Node tree(int depth) {
        Node node = new Node();
        if (depth > 0) {
            node.left = tree(depth - 1);
            node.right = tree(depth - 1);
        }
        return node;
    }

    static void trees() {
        kept = tree(19);
        for (int depth = 6; depth <= 18; depth += 4) {
            for (int count = 0; count < 1 << (23 - depth); count++) {
                latest = null;
                latest = tree(depth);
            }
        }
    }

    static void table() {
        Node[] table = new Node[1_000_000];
        kept = table;
        for (int turn = 0; turn < 10_000_000; turn++) {
            table[below(table.length)] = tree(1);
        }
    }

    static void tight() {
        byte[][] live = new byte[160_000][];
        kept = live;
        for (int turn = 0; turn < 20_000_000; turn++) {
            byte[] array = new byte[104];
            latest = array;
            if (turn < live.length || turn % 21 == 0) {
                live[turn % live.length] = array;
            }
        }
    }

    static void growth() {
        Node[] nodes = new Node[10_000_000];
        kept = nodes;
        for (int index = 0; index < nodes.length; index++) {
            Node node = new Node();
            node.left = nodes[below(index + 1)];
            nodes[index] = node;
        }
    }

    static void compaction() {
        Node[] forest = new Node[16];
        kept = forest;
        for (int turn = 0; turn < 24; turn++) {
            forest[turn % 16] = tree(16);
            if (turn >= 16) {
                System.gc();
            }
        }
    }

    public static void main(String[] arguments) throws ReflectiveOperationException {
        Workloads.class.getDeclaredMethod(arguments[0]).invoke(null);
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            System.out.printf("%s: %d collections, %d ms%n",
                    collector.getName(), collector.getCollectionCount(), collector.getCollectionTime());
        }
    }
}
