package kafka

import (
	"cmp"
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/fields"
)

const (
	fieldSeedBrokers            = "seed_brokers"
	fieldClientID               = "client_id"
	fieldTLS                    = "tls"
	fieldTCP                    = "tcp"
	fieldConnectTimeout         = "connect_timeout"
	fieldKeepAlive              = "keep_alive"
	fieldKeepAliveIdle          = "idle"
	fieldKeepAliveInterval      = "interval"
	fieldKeepAliveCount         = "count"
	fieldMetadataMaxAge         = "metadata_max_age"
	fieldRequestTimeoutOverhead = "request_timeout_overhead"
	fieldConnIdleTimeout        = "conn_idle_timeout"

	defaultConnectTimeout = 10 * time.Second

	// The client waits this long between two metadata requests, and so before it notices a new topic or leader.
	metadataMinAge = 250 * time.Millisecond
)

func connectionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField(fieldSeedBrokers).
			Description("The brokers to ask first, as `host:port`. An item may hold several, separated by commas.").
			Example([]string{"localhost:9092"}),
		service.NewStringField(fieldClientID).
			Description("The name that brokers use for this client in logs and quotas.").
			Default("connect").Advanced(),
		service.NewTLSToggledField(fieldTLS),
		saslField(),
		service.NewObjectField(fieldTCP,
			service.NewDurationField(fieldConnectTimeout).
				Description("How long a connection may take to open. `0s` means 10 seconds.").Default("0s"),
			service.NewObjectField(fieldKeepAlive,
				service.NewDurationField(fieldKeepAliveIdle).
					Description("The silence before the first probe. A negative value turns probes off.").Default("15s"),
				service.NewDurationField(fieldKeepAliveInterval).Description("The time between probes.").Default("15s"),
				service.NewIntField(fieldKeepAliveCount).
					Description("How many unanswered probes close the connection.").Default(9),
			).Description("TCP keep-alive probes."),
			service.NewDurationField("tcp_user_timeout").
				Description("Has no effect: every request has its own deadline.").Default("0s"),
		).Description("Socket settings.").Advanced(),
		service.NewDurationField(fieldMetadataMaxAge).
			Description("How often to look for new topics and partitions.").Default("1m").Advanced(),
		service.NewDurationField(fieldRequestTimeoutOverhead).
			Description("How long to wait for a reply, on top of the time that the request gives the broker.").
			Default("10s").Advanced(),
		service.NewDurationField(fieldConnIdleTimeout).
			Description("How long an unused connection stays open.").Default("20s").Advanced(),
	}
}

// A connection is what a client needs to reach a cluster. Its options hold no logger.
type connection struct {
	opts    []kgo.Opt
	logouts []func()
}

// close ends the connection's logins. Close its clients first.
func (c connection) close() {
	for _, logout := range c.logouts {
		logout()
	}
}

func parseConnection(conf *service.ParsedConfig) (connection, error) {
	f := fields.NewReader(conf)
	maxAge := f.Duration(fieldMetadataMaxAge)
	c := connection{opts: []kgo.Opt{
		kgo.SeedBrokers(readSeeds(f)...),
		kgo.ClientID(f.String(fieldClientID)),
		kgo.MetadataMaxAge(maxAge),
		kgo.MetadataMinAge(min(maxAge, metadataMinAge)),
		kgo.RequestTimeoutOverhead(f.Duration(fieldRequestTimeoutOverhead)),
		kgo.ConnIdleTimeout(f.Duration(fieldConnIdleTimeout)),
		kgo.DisableClientMetrics(),
		readDialer(f),
	}}
	c.addSASL(f)
	if f.Err() != nil {
		c.close()
		return connection{}, f.Err()
	}
	return c, nil
}

func readSeeds(f *fields.Reader) []string {
	path := []string{fieldSeedBrokers}
	listed := strings.Join(f.Strings(fieldSeedBrokers), " ")
	seeds := strings.Fields(strings.ReplaceAll(listed, ",", " "))
	switch {
	case len(seeds) == 0:
		f.Failf(path, "list at least one broker as host:port")
	case strings.ContainsAny(listed, "/@"):
		f.Failf(path, "write host:port and not a URL, and set security under tls and sasl")
	}
	return seeds
}

func readDialer(f *fields.Reader) kgo.Opt {
	probes := f.Object(fieldTCP, fieldKeepAlive)
	idle := probes.SignedDuration(fieldKeepAliveIdle)
	dialer := &net.Dialer{
		Timeout:   cmp.Or(f.Duration(fieldTCP, fieldConnectTimeout), defaultConnectTimeout),
		KeepAlive: idle,
		KeepAliveConfig: net.KeepAliveConfig{
			Enable:   idle >= 0,
			Idle:     idle,
			Interval: probes.SignedDuration(fieldKeepAliveInterval),
			Count:    probes.Int(fieldKeepAliveCount),
		},
	}
	if f.Bool(fieldTLS, "enabled") {
		return kgo.Dialer((&tls.Dialer{NetDialer: dialer, Config: f.TLS(fieldTLS)}).DialContext)
	}
	return kgo.Dialer(dialer.DialContext)
}
