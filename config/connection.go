package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/hbase/sasl"
)

const (
	fieldZookeeperQuorum  = "zookeeper_quorum"
	fieldZnodeParent      = "znode_parent"
	fieldBootstrapServers = "bootstrap_servers"
	fieldHBaseSite        = "hbase_site"
	fieldProperties       = "properties"
	fieldUser             = "user"
	fieldTLS              = "tls"
	fieldKerberos         = "kerberos"
)

// LintWith is fields.LintWith for a component that has the ConnectionFields.
func LintWith[T any](
	component string, spec *service.ConfigSpec, parse func(*service.ParsedConfig) (T, error),
) *service.ConfigSpec {
	return fields.LintWith(component, spec, parse, ConnectionLintRule, "connection_problems")
}

// ConnectionLintRule is Bloblang over a component's whole config. It sets the variable connection_problems to a list
// of messages, for the component's own rule to return.
const ConnectionLintRule = `
let connection_problems = [
  if ![null, "", []].contains(this.zookeeper_quorum) && ![null, "", []].contains(this.bootstrap_servers) {
    "set zookeeper_quorum or bootstrap_servers, not both"
  } else { "" },
  if this.kerberos.keytab.or("") != "" && this.kerberos.ccache.or("") != "" {
    "set kerberos.keytab or kerberos.ccache, not both"
  } else { "" },
  if this.user.or("") != "" && this.kerberos.type() == "object" {
    "user has no effect with kerberos: the principal is the user"
  } else { "" },
  if !this.kerberos.protection.or("").string().re_match("(?i)^([\\s,]|authentication|integrity|privacy)*$") {
    "kerberos.protection must be authentication, integrity or privacy, or several with commas between"
  } else { "" },
  if this.properties.keys().catch([]).any(key -> key.re_match("(?i)passw|secret")) {
    "properties is shown by the echo command, so it takes no password: use tls.client_certs, or the site file"
  } else { "" },
  if this.tls.root_cas.or("") != "" && this.tls.root_cas_file.or("") != "" {
    "set tls.root_cas or tls.root_cas_file, not both"
  } else { "" }
].filter(problem -> problem != "")
`

// ConnectionFields returns the fields that say how to reach a cluster.
func ConnectionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewAnyField(fieldZookeeperQuorum).
			Description("The cluster's ZooKeeper servers, as a comma-separated string or a list. "+
				"The port defaults to `hbase.zookeeper.property.clientPort`, else 2181.").
			Examples("zk1:2181,zk2:2181", []string{"zk1", "zk2"}).Optional(),
		service.NewStringField(fieldZnodeParent).
			Description("HBase's root in ZooKeeper. Defaults to `zookeeper.znode.parent`, else `/hbase`.").
			Example("/hbase-secure").Optional(),
		service.NewAnyField(fieldBootstrapServers).
			Description("Masters or region servers to start from instead of ZooKeeper, as a comma-separated string or a list. " +
				"The port defaults to `hbase.regionserver.port`, else 16020.").
			Example("rs1:16020,rs2:16020").Optional().Advanced(),
		service.NewStringField(fieldHBaseSite).
			Description("An `hbase-site.xml` file, read with the `core-site.xml` beside it. " +
				"Defaults to the one in `$HBASE_CONF_DIR`. Fields beat `properties`, which beat the file.").
			Example("/etc/hbase/conf/hbase-site.xml").Optional(),
		// Not Secret, since Benthos then fails on a value that is a number. So the lint rule keeps passwords out.
		service.NewAnyMapField(fieldProperties).
			Description("HBase client keys, as in `hbase-site.xml`. A key that has no effect here gets a warning, and a password is refused.").
			Example(map[string]any{"hbase.rpc.timeout": 30000}).Optional().Advanced(),
		service.NewStringField(fieldUser).
			Description("The user name claimed without Kerberos. " +
				"Defaults to `$HADOOP_USER_NAME`, else the operating system's user, else `connect`.").
			Optional().Advanced(),
		service.NewTLSToggledField(fieldTLS).
			Description("TLS for HBase's RPC, not for ZooKeeper. It is also on when the site file or `properties` ask for it."),
		kerberosField(),
	}
}

// A Connection holds everything needed to reach one cluster.
type Connection struct {
	client   hbase.Config // without the Authenticator
	kerberos *sasl.Config // nil for simple authentication
	key      string
}

// ParseConnection reads the ConnectionFields and the site and certificate files that they name. It uses no network.
func ParseConnection(conf *service.ParsedConfig, log *service.Logger) (Connection, error) {
	s, err := loadSettings(conf, log)
	if err != nil {
		return Connection{}, err
	}
	c := Connection{client: hbase.DefaultConfig()}
	s.locate(&c.client)
	s.tune(&c.client)
	if c.kerberos = s.kerberos(); c.kerberos == nil {
		c.client.User = cmp.Or(s.fields.Text(fieldUser), defaultUser())
	} else if s.fields.Text(fieldUser) != "" {
		log.Warn("The field user has no effect: the cluster uses Kerberos, so the principal is the user.")
	}
	secure, tlsSettings := s.tls()
	if err := s.fields.Err(); err != nil {
		return Connection{}, err
	}
	s.warnOfIgnored()

	identity, err := json.Marshal([]any{fmt.Sprintf("%#v", c.client), c.kerberos, tlsSettings})
	if err != nil {
		return Connection{}, err
	}
	sum := sha256.Sum256(identity)
	c.key, c.client.TLS = hex.EncodeToString(sum[:]), secure
	return c, nil
}

// Key is equal for equal settings, so that components can share a client. It derives from secrets: never log it.
func (c Connection) Key() string { return c.key }

// ClientConfig returns the settings for a new client, which must close their Authenticator. It reads the Kerberos
// files but uses no network.
func (c Connection) ClientConfig() (hbase.Config, error) {
	cfg := c.client
	if c.kerberos != nil {
		auth, err := sasl.New(*c.kerberos)
		if err != nil {
			return hbase.Config{}, fmt.Errorf("the HBase connection needs Kerberos: %w", err)
		}
		cfg.Authenticator = auth
	}
	return cfg, nil
}

func defaultUser() string {
	if name := strings.TrimSpace(os.Getenv("HADOOP_USER_NAME")); name != "" {
		return name
	}
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return "connect"
}

// maxRequestBytes is HBase's default limit on a request, which bounds a cell that has no limit of its own.
const maxRequestBytes = 256 << 20

// tune applies the keys for timeouts and limits.
func (s *settings) tune(c *hbase.Config) {
	for _, d := range []struct {
		key  string
		into *time.Duration
		zero time.Duration
	}{
		// HBase reads a timeout of zero as the longest that it can express.
		{keyCallTimeout, &c.CallTimeout, math.MaxInt32 * time.Millisecond},
		{keyDialTimeout, &c.DialTimeout, math.MaxInt32 * time.Millisecond},
		{keyPause, &c.Pause, time.Millisecond},
	} {
		if ms, ok := s.number(d.key, 0, math.MaxInt32); ok {
			*d.into = cmp.Or(time.Duration(ms)*time.Millisecond, d.zero)
		}
	}
	for key, into := range map[string]*int{
		keyMaxTotalTasks: &c.MaxTotalCalls, keyMaxServerTasks: &c.MaxServerCalls, keyMaxRegionTasks: &c.MaxRegionCalls,
	} {
		if n, ok := s.number(key, 1, math.MaxInt32); ok {
			*into = n
		}
	}

	limit, limited := maxRequestBytes, false
	for _, key := range []string{keyClientCellBytes, keyServerCellBytes} {
		n, ok := s.number(key, math.MinInt32, math.MaxInt32)
		limited = limited || ok
		if n > 0 { // zero or less turns that check off
			limit = min(limit, n)
		}
	}
	if limited {
		c.MaxCellBytes = limit
	}
}
