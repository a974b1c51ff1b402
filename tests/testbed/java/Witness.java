import java.io.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.security.access.*;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Witness [PRINCIPAL KEYTAB]: HBase's own client, driven by witness.go.
 *
 * <p>A request is a line of words: an id, a verb and arguments in hex. Requests run concurrently. The reply is any
 * number of lines "ID item WORD...", in hex too, and then "ID ok" or "ID error MESSAGE".
 */
public class Witness {
  static final HexFormat HEX = HexFormat.of();
  static final PrintStream OUT = new PrintStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16));
  static Configuration conf;
  static Connection connection;

  public static void main(String[] args) throws Exception {
    conf = HBaseConfiguration.create();
    conf.setInt("hbase.client.pause", 10);
    conf.setInt("hbase.client.retries.number", 60);
    conf.setInt("zookeeper.session.timeout", 60_000);
    if (args.length > 0) UserGroupInformation.loginUserFromKeytab(args[0], args[1]);
    ExecutorService pool = Executors.newCachedThreadPool();
    var in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split(" ", -1);
      pool.execute(() -> serve(words));
    }
    System.exit(0);
  }

  static synchronized Connection connection() throws IOException {
    if (connection == null) connection = ConnectionFactory.createConnection(conf);
    return connection;
  }

  static void serve(String[] words) {
    String id = words[0];
    try (Admin admin = connection().getAdmin()) {
      byte[][] args = Arrays.stream(words).skip(2).map(HEX::parseHex).toArray(byte[][]::new);
      run(admin, words[1], args, item -> OUT.println(id + " item " + item));
      OUT.println(id + " ok");
    } catch (Throwable e) {
      OUT.println(id + " error " + hex(e.toString()));
    }
    OUT.flush();
  }

  static void run(Admin admin, String verb, byte[][] args, Consumer<String> reply) throws Exception {
    TableName table = args.length > 0 && args[0].length > 0 ? TableName.valueOf(args[0]) : null;
    switch (verb) {
      case "ready" -> admin.listNamespaceDescriptors();
      case "create" -> create(admin, table, Bytes.toString(args[1]).split(","), Arrays.copyOfRange(args, 2, args.length));
      case "drop" -> drop(admin, table);
      case "disable" -> admin.disableTable(table);
      case "enable" -> admin.enableTable(table);
      case "put" -> put(table, args);
      case "dump" -> scan(table, cell -> reply.accept(text(cell) + " " + hex(cell.getTimestamp())));
      case "digest" -> reply.accept(digest(table, Arrays.stream(args).skip(1).map(Bytes::toString).toList()));
      case "flush" -> {
        for (RegionInfo region : admin.getRegions(table)) admin.flushRegion(region.getRegionName());
      }
      case "regions" -> {
        for (HRegionLocation at : locations(table)) {
          RegionInfo region = at.getRegion();
          reply.accept(String.join(" ", hex(region.getEncodedName()), HEX.formatHex(region.getStartKey()),
              HEX.formatHex(region.getEndKey()), hex(at.getServerName() == null ? 0 : at.getPort())));
        }
      }
      case "split" -> split(admin, table, args[1]);
      case "merge" -> merge(admin, table, args[1]);
      case "move" -> move(admin, locate(table, args[1]).getRegion(), Integer.parseInt(Bytes.toString(args[2])));
      case "grant" -> grant(admin, table, Bytes.toString(args[1]), args[2], args.length > 3 ? args[3] : null);
      default -> throw new IllegalArgumentException(verb);
    }
  }

  static void create(Admin admin, TableName name, String[] families, byte[][] splits) throws IOException {
    synchronized (Witness.class) {
      String namespace = name.getNamespaceAsString();
      if (Arrays.stream(admin.listNamespaceDescriptors()).noneMatch(n -> n.getName().equals(namespace))) {
        admin.createNamespace(NamespaceDescriptor.create(namespace).build());
      }
    }
    drop(admin, name);
    var table = TableDescriptorBuilder.newBuilder(name);
    for (String family : families) table.setColumnFamily(ColumnFamilyDescriptorBuilder.of(family));
    if (splits.length == 0) admin.createTable(table.build());
    else admin.createTable(table.build(), splits);
  }

  static void drop(Admin admin, TableName table) throws IOException {
    if (!admin.tableExists(table)) return;
    if (admin.isTableEnabled(table)) admin.disableTable(table);
    admin.deleteTable(table);
  }

  static void put(TableName name, byte[][] args) throws IOException {
    var puts = new ArrayList<Put>();
    for (int i = 1; i < args.length; i += 5) {
      if (puts.isEmpty() || !Bytes.equals(args[i], args[i - 5])) puts.add(new Put(args[i]));
      long stamp = Long.parseLong(Bytes.toString(args[i + 4]));
      puts.get(puts.size() - 1).addColumn(args[i + 1], args[i + 2], stamp == 0 ? HConstants.LATEST_TIMESTAMP : stamp, args[i + 3]);
    }
    try (Table table = connection().getTable(name)) {
      table.put(puts);
    }
  }

  static void scan(TableName name, Consumer<Cell> visit) throws IOException {
    try (Table table = connection().getTable(name); ResultScanner rows = table.getScanner(new Scan().setCacheBlocks(false))) {
      for (Result row; (row = rows.next()) != null; ) {
        for (Cell cell : row.rawCells()) visit.accept(cell);
      }
    }
  }

  static String digest(TableName table, List<String> ignored) throws Exception {
    var hash = MessageDigest.getInstance("MD5");
    var seen = new Object() { long rows, cells; Cell last; };
    scan(table, cell -> {
      if (ignored.contains(Bytes.toString(CellUtil.cloneFamily(cell)) + ":" + Bytes.toString(CellUtil.cloneQualifier(cell)))) return;
      if (seen.last == null || !CellUtil.matchingRows(cell, seen.last)) seen.rows++;
      seen.last = cell;
      seen.cells++;
      hash.update(Bytes.toBytes(text(cell) + "\n"));
    });
    return String.join(" ", hex(seen.rows), hex(seen.cells), hex(HEX.formatHex(hash.digest())));
  }

  static List<HRegionLocation> locations(TableName table) throws IOException {
    if (TableName.isMetaTableName(table)) return List.of(locate(table, new byte[0]));
    try (RegionLocator locator = connection().getRegionLocator(table)) {
      return locator.getAllRegionLocations();
    }
  }

  static HRegionLocation locate(TableName table, byte[] row) throws IOException {
    try (RegionLocator locator = connection().getRegionLocator(table)) {
      locator.clearRegionLocationCache();
      return locator.getRegionLocation(row, true);
    }
  }

  static void split(Admin admin, TableName table, byte[] key) throws Exception {
    admin.splitRegionAsync(settled(admin, table, key).getRegionName(), key).get();
  }

  static void merge(Admin admin, TableName table, byte[] key) throws Exception {
    RegionInfo left = settled(admin, table, key);
    if (left.isLast()) throw new IllegalArgumentException("no region follows the one that holds the key");
    RegionInfo right = settled(admin, table, left.getEndKey());
    admin.mergeRegionsAsync(new byte[][] {left.getEncodedNameAsBytes(), right.getEncodedNameAsBytes()}, false).get();
  }

  /** Returns a region once it has compacted away its references to its parents' files, which bar a split or a merge. */
  static RegionInfo settled(Admin admin, TableName table, byte[] key) throws Exception {
    HRegionLocation at = locate(table, key);
    byte[] name = at.getRegion().getRegionName();
    var rpc = (ClusterConnection) connection();
    for (int attempt = 0; attempt < 150; attempt++) {
      var request = org.apache.hadoop.hbase.shaded.protobuf.RequestConverter.buildGetRegionInfoRequest(name);
      if (rpc.getAdmin(at.getServerName()).getRegionInfo(rpc.getRpcControllerFactory().newController(), request).getMergeable()) break;
      admin.majorCompactRegion(name);
      Thread.sleep(200);
    }
    return at.getRegion();
  }

  static void move(Admin admin, RegionInfo region, int port) throws IOException {
    ServerName to = admin.getRegionServers().stream().filter(server -> server.getPort() == port).findAny()
        .orElseThrow(() -> new IOException("no live region server has port " + port));
    admin.move(region.getEncodedNameAsBytes(), to);
  }

  static void grant(Admin admin, TableName table, String user, byte[] actions, byte[] family) throws Exception {
    // The master makes the table of permissions just after it has started.
    while (!admin.isTableAvailable(PermissionStorage.ACL_TABLE_NAME)) Thread.sleep(50);
    var permission = (table == null ? Permission.newBuilder() : Permission.newBuilder(table).withFamily(family)).withActionCodes(actions).build();
    admin.grant(new UserPermission(user, permission), false);
    while (admin.hasUserPermissions(user, List.of(permission)).contains(false)) Thread.sleep(50);
  }

  static String text(Cell cell) {
    return String.join(" ", HEX.formatHex(CellUtil.cloneRow(cell)), HEX.formatHex(CellUtil.cloneFamily(cell)),
        HEX.formatHex(CellUtil.cloneQualifier(cell)), HEX.formatHex(CellUtil.cloneValue(cell)));
  }

  static String hex(Object value) {
    return HEX.formatHex(Bytes.toBytes(value.toString()));
  }
}
