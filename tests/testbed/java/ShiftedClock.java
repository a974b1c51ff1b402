import java.lang.invoke.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.hadoop.hbase.util.EnvironmentEdgeManager;

/**
 * ShiftedClock FILE CLASS ARGUMENT...: runs an HBase server whose clock is off by the milliseconds in FILE, a big-endian
 * long. The file is mapped, so a change reaches all servers at the same instant.
 */
public class ShiftedClock {
  static final VarHandle LONG = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  public static void main(String[] args) throws Exception {
    ByteBuffer shift = FileChannel.open(Path.of(args[0])).map(FileChannel.MapMode.READ_ONLY, 0, Long.BYTES);
    EnvironmentEdgeManager.injectEdge(() -> System.currentTimeMillis() + (long) LONG.getVolatile(shift, 0));
    Class.forName(args[1]).getMethod("main", String[].class).invoke(null, (Object) Arrays.copyOfRange(args, 2, args.length));
  }
}
