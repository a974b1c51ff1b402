package testbed

import (
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
)

func (o HBaseOptions) coreSite() map[string]string {
	// The default local file system buffers for its checksums, so a killed
	// server would lose the end of its write-ahead log.
	site := map[string]string{"fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem"}
	if o.KDC != nil {
		site["hadoop.security.authentication"] = "kerberos"
	}
	return site
}

func (o HBaseOptions) hbaseSite(dir, bind string, zooKeeperPort, masterPort int) map[string]string {
	site := map[string]string{
		"hbase.cluster.distributed":              "true",
		"hbase.rootdir":                          "file://" + dir + "/data",
		"hbase.tmp.dir":                          dir + "/tmp",
		"hbase.unsafe.stream.capability.enforce": "false",
		"hbase.wal.provider":                     "filesystem",

		"hbase.zookeeper.quorum":              loopback,
		"hbase.zookeeper.property.clientPort": fmt.Sprint(zooKeeperPort),
		"zookeeper.session.timeout":           fmt.Sprint(o.SessionTimeout.Milliseconds()),
		// Servers outlast a restart of ZooKeeper.
		"zookeeper.recovery.retry":              "120",
		"zookeeper.recovery.retry.maxsleeptime": "1000",

		"hbase.master.port":                  fmt.Sprint(masterPort),
		"hbase.master.ipc.address":           bind,
		"hbase.master.hostname":              "localhost",
		"hbase.master.info.port":             "-1",
		"hbase.regionserver.ipc.address":     bind,
		"hbase.regionserver.hostname":        "localhost", // the key before 2.4
		"hbase.unsafe.regionserver.hostname": "localhost",
		"hbase.regionserver.info.port":       "-1",

		"hbase.master.wait.on.regionservers.mintostart": "1",
		"hbase.master.wait.on.regionservers.timeout":    "500",
		"hbase.master.wait.on.regionservers.interval":   "200",
		"hbase.regionserver.msginterval":                "500",
		"hbase.procedure.remote.dispatcher.delay.msec":  "10",
		// A new region can split or merge only once its compacted files are archived.
		"hbase.hfile.compaction.discharger.interval": "500",
		// Regions move only when a test moves them.
		"hbase.balancer.period": "86400000",
	}
	if o.KDC != nil {
		const accessController = "org.apache.hadoop.hbase.security.access.AccessController"
		maps.Copy(site, map[string]string{
			"hbase.security.authentication":          "kerberos",
			"hbase.rpc.protection":                   "privacy,integrity,authentication",
			"hbase.master.kerberos.principal":        MasterPrincipal,
			"hbase.master.keytab.file":               o.KDC.Keytab(masterService),
			"hbase.regionserver.kerberos.principal":  RegionServerPrincipal,
			"hbase.regionserver.keytab.file":         o.KDC.Keytab(regionService),
			"hbase.security.authorization":           "true",
			"hbase.superuser":                        masterService + "," + regionService,
			"hbase.coprocessor.master.classes":       accessController,
			"hbase.coprocessor.region.classes":       accessController,
			"hbase.coprocessor.regionserver.classes": accessController,
		})
	}
	if o.Certificates != nil {
		maps.Copy(site, map[string]string{
			"hbase.server.netty.tls.enabled":          "true",
			"hbase.client.netty.tls.enabled":          "true",
			"hbase.server.netty.tls.supportplaintext": "false",
			"hbase.rpc.tls.keystore.location":         o.Certificates.serverKeyStore,
			"hbase.rpc.tls.truststore.location":       o.Certificates.CA,
		})
	}
	maps.Copy(site, o.Site)
	return site
}

func siteXML(site map[string]string) string {
	var xml strings.Builder
	xml.WriteString("<configuration>\n")
	for _, key := range slices.Sorted(maps.Keys(site)) {
		fmt.Fprintf(&xml, "  <property><name>%s</name><value>%s</value></property>\n", key, html.EscapeString(site[key]))
	}
	xml.WriteString("</configuration>\n")
	return xml.String()
}
