import java.nio.file.*;
import java.time.ZoneOffset;
import java.util.Properties;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.*;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.*;
import org.apache.flink.metrics.reporter.*;
import org.apache.flink.table.api.*;

/** FlinkSql SCRIPT TOTALS: runs a script, then writes its jobs' nanoseconds, CPU nanoseconds and rows to TOTALS. */
public class FlinkSql {
  static final Pattern SET = Pattern.compile("(?is)SET\\s+'(.*?)'\\s*=\\s*'(.*?)'");
  static final Queue<Counter> SINK_COUNTERS = new ConcurrentLinkedQueue<>();
  static long wall, cpu;

  public static void main(String[] args) {
    try {
      TableEnvironment env = environment();
      for (String statement : Files.readString(Path.of(args[0])).replaceAll("(?m)^\\s*--.*$", "").split(";\\s*(\\n|$)")) {
        run(env, statement.strip());
      }
      Files.writeString(Path.of(args[1]), wall + " " + cpu + " " + SINK_COUNTERS.stream().mapToLong(Counter::getCount).sum());
    } catch (Throwable e) {
      e.printStackTrace();
      while (e.getCause() != null) e = e.getCause();
      System.err.println("Root cause: " + e);
      System.exit(1);
    }
    System.exit(0); // Flink's threads would keep the JVM alive
  }

  static TableEnvironment environment() {
    var conf = new Configuration();
    for (String key : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"}) conf.setString(key, "127.0.0.1");
    conf.setString("restart-strategy.type", "none");
    conf.setString("parallelism.default", "1");
    conf.setString("metrics.reporter.sinks.factory.class", SinkCounter.class.getName());
    TableEnvironment env = TableEnvironment.create(conf);
    env.getConfig().setLocalTimeZone(ZoneOffset.UTC);
    return env;
  }

  static void run(TableEnvironment env, String sql) throws Exception {
    if (sql.isEmpty()) return;
    Matcher set = SET.matcher(sql);
    if (set.matches()) {
      env.getConfig().set(set.group(1), set.group(2));
      return;
    }
    TableResult result = env.executeSql(sql);
    if (result.getJobClient().isEmpty()) return;
    long started = System.nanoTime(), cpuBefore = processCpu();
    if (sql.regionMatches(true, 0, "SELECT", 0, 6)) result.collect().forEachRemaining(System.out::println);
    else result.await();
    wall += System.nanoTime() - started;
    cpu += processCpu() - cpuBefore;
  }

  static long processCpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  /** Collects the counters that Flink keeps anyway, so that counting rows costs the job nothing. */
  public static class SinkCounter implements MetricReporterFactory, MetricReporter {
    @Override public MetricReporter createMetricReporter(Properties properties) { return this; }
    @Override public void open(MetricConfig config) {}
    @Override public void close() {}
    @Override public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

    @Override public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
      String operator = group.getAllVariables().getOrDefault("<operator_name>", "");
      if (name.equals("numRecordsIn") && (operator.startsWith("Sink: ") || operator.endsWith(": Writer"))) SINK_COUNTERS.add((Counter) metric);
    }
  }
}
