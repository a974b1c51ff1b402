package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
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
	seeds, err := parseSeeds(conf)
	if err != nil {
		return connection{}, err
	}
	clientID, idErr := conf.FieldString(fieldClientID)
	maxAge, ageErr := conf.FieldDuration(fieldMetadataMaxAge)
	overhead, overheadErr := conf.FieldDuration(fieldRequestTimeoutOverhead)
	idle, idleErr := conf.FieldDuration(fieldConnIdleTimeout)
	dialer, dialErr := parseDialer(conf)
	if err := errors.Join(idErr, ageErr, overheadErr, idleErr, dialErr); err != nil {
		return connection{}, err
	}
	c := connection{opts: []kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.ClientID(clientID),
		kgo.MetadataMaxAge(maxAge),
		kgo.MetadataMinAge(min(maxAge, metadataMinAge)),
		kgo.RequestTimeoutOverhead(overhead),
		kgo.ConnIdleTimeout(idle),
		kgo.DisableClientMetrics(),
		dialer,
	}}
	if err := c.addSASL(conf); err != nil {
		c.close()
		return connection{}, err
	}
	return c, nil
}

func parseSeeds(conf *service.ParsedConfig) ([]string, error) {
	items, err := conf.FieldStringList(fieldSeedBrokers)
	if err != nil {
		return nil, err
	}
	seeds := strings.Fields(strings.ReplaceAll(strings.Join(items, " "), ",", " "))
	if len(seeds) == 0 {
		return nil, errors.New("seed_brokers is empty: list at least one broker as host:port")
	}
	for _, seed := range seeds {
		if strings.ContainsAny(seed, "/@") {
			return nil, errors.New("seed_brokers holds a URL: write host:port, and set security under tls and sasl")
		}
	}
	return seeds, nil
}

func parseDialer(conf *service.ParsedConfig) (kgo.Opt, error) {
	tlsConf, useTLS, tlsErr := conf.FieldTLSToggled(fieldTLS)
	timeout, timeoutErr := conf.FieldDuration(fieldTCP, fieldConnectTimeout)
	idle, idleErr := conf.FieldDuration(fieldTCP, fieldKeepAlive, fieldKeepAliveIdle)
	interval, intervalErr := conf.FieldDuration(fieldTCP, fieldKeepAlive, fieldKeepAliveInterval)
	count, countErr := conf.FieldInt(fieldTCP, fieldKeepAlive, fieldKeepAliveCount)
	if err := errors.Join(tlsErr, timeoutErr, idleErr, intervalErr, countErr); err != nil {
		return nil, err
	}
	dialer := &net.Dialer{
		Timeout:         cmp.Or(timeout, defaultConnectTimeout),
		KeepAlive:       idle,
		KeepAliveConfig: net.KeepAliveConfig{Enable: idle >= 0, Idle: idle, Interval: interval, Count: count},
	}
	if useTLS {
		return kgo.Dialer((&tls.Dialer{NetDialer: dialer, Config: tlsConf}).DialContext), nil
	}
	return kgo.Dialer(dialer.DialContext), nil
}
