import java.io.File;
import java.util.Arrays;
import org.apache.kerby.kerberos.kerb.server.KdcConfigKey;
import org.apache.kerby.kerberos.kerb.server.SimpleKdcServer;

/**
 * Kdc REALM PORT SECRET PRINCIPAL...: serves a realm. It writes a keytab for each principal, and a ticket cache for the
 * first, to the working folder.
 */
public class Kdc {
  public static void main(String[] args) throws Exception {
    var kdc = new SimpleKdcServer();
    kdc.setWorkDir(new File("."));
    kdc.setKdcRealm(args[0]);
    kdc.setKdcHost("127.0.0.1");
    kdc.setKdcTcpPort(Integer.parseInt(args[1]));
    kdc.setAllowUdp(false);
    kdc.getKdcConfig().setString(KdcConfigKey.ENCRYPTION_TYPES, "aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96");
    kdc.getKdcConfig().setLong(KdcConfigKey.MINIMUM_TICKET_LIFETIME, 0L);
    kdc.init();
    for (String principal : Arrays.copyOfRange(args, 3, args.length)) {
      // Keys come from the secret, so that keytabs stay valid across a restart.
      kdc.createPrincipal(principal, args[2]);
      File keytab = new File(principal.split("/")[0] + ".keytab");
      if (!keytab.exists()) kdc.exportPrincipal(principal, keytab);
    }
    kdc.start();
    var client = kdc.getKrbClient();
    client.storeTicket(client.requestTgt(args[3], args[2]), new File(args[3] + ".ccache"));
    System.out.println("KDC is serving");
  }
}
