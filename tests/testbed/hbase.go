package testbed

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// The versions of HBase that are known to run here.
const (
	CurrentHBase = "2.6.4-hadoop3"
	// OldHBase has neither TLS, nor a connection registry, nor batched check-and-put.
	OldHBase = "2.2.7"
)

// HBaseOptions shape a cluster. The zero value starts quickly, with one region server.
type HBaseOptions struct {
	Version       string // of the hbase-server artifact; default CurrentHBase
	RegionServers int    // default 1
	HeapMB        int    // of each region server; default 768
	// FullSpeed gives region servers the optimizing compiler and their whole heap at once.
	FullSpeed bool
	// SessionTimeout is how long a dead or frozen server goes unnoticed; default 6 s.
	SessionTimeout time.Duration
	// Site adds to hbase-site.xml, or overrides what is there.
	Site map[string]string
	// ClockShift puts the master's and the region servers' clocks ahead of this machine's.
	ClockShift time.Duration

	// KDC turns on Kerberos, at all three protections, and authorization.
	// Alice may read, write and create everywhere; Bob needs a Witness.Grant.
	KDC *KDC
	// Certificates turn on mutual TLS.
	Certificates *Certificates
	// Proxied puts a Proxy in front of the master and each region server. The
	// servers and the Witness reach each other directly.
	Proxied bool
}

// HBase is a distributed cluster on the local file system.
type HBase struct {
	// Quorum is ZooKeeper's host and port.
	Quorum string
	// ConfDir holds the cluster's hbase-site.xml and core-site.xml.
	ConfDir string

	ZooKeeper, Master *Server
	RegionServers     []*Server
	Witness           *Witness
}

// behindProxy is where proxied servers listen. They announce themselves as
// localhost, which means this address only in the cluster's own hosts file.
const behindProxy = "127.0.0.2"

func hbaseJars(version string) jarSet {
	return jarSet{name: "hbase-" + version, artifacts: []string{"org.apache.hbase:hbase-server:" + version}}
}

// StartHBase returns once tables can be created.
func (b *Bed) StartHBase(ctx context.Context, o HBaseOptions) (*HBase, error) {
	o.Version = cmp.Or(o.Version, CurrentHBase)
	o.RegionServers = cmp.Or(o.RegionServers, 1)
	o.HeapMB = cmp.Or(o.HeapMB, 768)
	o.SessionTimeout = cmp.Or(o.SessionTimeout, 6*time.Second)

	ports, err := b.Ports(2 + o.RegionServers)
	if err != nil {
		return nil, err
	}
	servers, err := b.configureHBase(ctx, o, ports[0], ports[1])
	if err != nil {
		return nil, err
	}
	// ZooKeeper and the witness come from the current jars, whatever the servers run.
	current := servers
	witnessJars := hbaseJars(CurrentHBase)
	witnessJars.main = "Witness"
	if current.classPath, err = b.classPath(ctx, witnessJars); err != nil {
		return nil, err
	}
	if o.ClockShift != 0 {
		if err := b.shiftClock(ctx, &servers, o); err != nil {
			return nil, err
		}
	}

	h := &HBase{
		Quorum:  address(loopback, ports[0]),
		ConfDir: servers.dir,
		ZooKeeper: &Server{bed: b, Port: ports[0], readyLine: "Using checkIntervalMs",
			command: current.command("zookeeper", 128, "org.apache.zookeeper.server.ZooKeeperServerMain", current.path("zoo.cfg"))},
		Master: &Server{bed: b, Port: ports[1], readyLine: "Master has completed initialization",
			// A master that can read the region servers' keytab logs in with that one.
			command: servers.command("master", 512, "org.apache.hadoop.hbase.master.HMaster", "-Dhbase.regionserver.keytab.file=absent", "start")},
	}
	if o.FullSpeed {
		servers.fullSpeed = true
		servers.flags = append(slices.Clone(servers.flags), fmt.Sprintf("-Xms%dm", o.HeapMB))
	}
	for _, port := range ports[2:] {
		h.RegionServers = append(h.RegionServers, &Server{bed: b, Port: port, readyLine: "Serving as",
			command: servers.command(fmt.Sprint("regionserver-", port), o.HeapMB,
				"org.apache.hadoop.hbase.regionserver.HRegionServer", fmt.Sprint("-Dhbase.regionserver.port=", port), "start")})
	}
	if h.Witness, err = b.startWitness(current, o.KDC, h.RegionServers); err != nil {
		return nil, err
	}
	return h, h.start(ctx, b, o)
}

func (h *HBase) start(ctx context.Context, b *Bed, o HBaseOptions) error {
	group, starting := errgroup.WithContext(ctx)
	group.Go(func() error { return h.ZooKeeper.Start(starting) })
	for _, s := range append([]*Server{h.Master}, h.RegionServers...) {
		group.Go(func() (err error) {
			if o.Proxied {
				if s.Proxy, err = b.startProxy(s.Port, address(behindProxy, s.Port)); err != nil {
					return err
				}
			}
			return s.Start(starting)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if o.KDC != nil {
		return h.Witness.Grant(ctx, Alice, "", "RWC")
	}
	return h.Witness.call(ctx, nil, "ready")
}

func (b *Bed) configureHBase(ctx context.Context, o HBaseOptions, zooKeeperPort, masterPort int) (j jvm, err error) {
	if j.classPath, err = b.classPath(ctx, hbaseJars(o.Version)); err != nil {
		return j, err
	}
	if j.dir, err = b.subdir("hbase"); err != nil {
		return j, err
	}
	hostname, err := os.Hostname()
	if err != nil {
		return j, err
	}
	bind := loopback
	if o.Proxied {
		bind = behindProxy
	}
	j.flags = []string{"-Djdk.net.hosts.file=" + j.path("hosts")}
	if o.KDC != nil {
		j.flags = append(j.flags, o.KDC.jvmFlag())
	}
	return j, writeFiles(j.dir, map[string]string{
		"hosts":            fmt.Sprintf("%s localhost %s\n", bind, hostname),
		"log4j.properties": log4j("INFO"),
		"core-site.xml":    siteXML(o.coreSite()),
		"hbase-site.xml":   siteXML(o.hbaseSite(j.dir, bind, zooKeeperPort, masterPort)),
		"zoo.cfg": fmt.Sprintf("clientPortAddress=%s\nclientPort=%d\ndataDir=%s\n", loopback, zooKeeperPort, j.path("zookeeper")) +
			"tickTime=500\nmaxSessionTimeout=600000\nmaxClientCnxns=0\nforceSync=no\npreAllocSize=1024\nadmin.enableServer=false\n",
	})
}
