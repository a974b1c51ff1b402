package nats

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	fieldURLs            = "urls"
	fieldMaxReconnects   = "max_reconnects"
	fieldTLS             = "tls"
	fieldHandshakeFirst  = "tls_handshake_first"
	fieldAuth            = "auth"
	fieldNKeyFile        = "nkey_file"
	fieldNKey            = "nkey"
	fieldCredentialsFile = "user_credentials_file"
	fieldJWT             = "user_jwt"
	fieldJWTSeed         = "user_nkey_seed"
	fieldUser            = "user"
	fieldPassword        = "password"
	fieldToken           = "token"
	fieldSubject         = "subject"
	fieldQueue           = "queue"

	requestTimeout = 10 * time.Second
	retryPause     = time.Second
)

var errOffline = errors.New("no server in urls can be reached")

func connectionFields() []*service.ConfigField {
	optional := func(name, description string) *service.ConfigField {
		return service.NewStringField(name).Description(description).Optional()
	}
	return []*service.ConfigField{
		service.NewStringListField(fieldURLs).
			Description("The servers. An item may hold several, separated by commas. A URL may carry credentials.").
			Example([]string{"nats://localhost:4222"}).Secret(),
		service.NewIntField(fieldMaxReconnects).
			Description("How often to try each server before starting a new connection. Negative means no limit.").
			Default(-1).Advanced(),
		service.NewTLSToggledField(fieldTLS),
		service.NewBoolField(fieldHandshakeFirst).
			Description("Whether TLS starts before the server's greeting.").Default(false).Advanced(),
		service.NewObjectField(fieldAuth,
			optional(fieldNKeyFile, "A file with an NKey seed."),
			optional(fieldNKey, "An NKey seed.").Secret(),
			optional(fieldCredentialsFile, "A `.creds` file with a user's JWT and seed."),
			optional(fieldJWT, "A user's JWT. Needs `user_nkey_seed`.").Secret(),
			optional(fieldJWTSeed, "The seed that belongs to `user_jwt`.").Secret(),
			optional(fieldUser, "A user's name."),
			optional(fieldPassword, "The user's password.").Secret(),
			optional(fieldToken, "A token.").Secret(),
		).Description("How to log in.").Optional().Advanced(),
	}
}

// A link is a component's connection. Its client reconnects by itself, and open replaces one that has given up.
// It is not safe for concurrent use, though the connection that it returns is.
type link struct {
	urls string // may hold secrets
	opts []nats.Option
	conn *nats.Conn
}

func parseLink(conf *service.ParsedConfig, log *service.Logger) (*link, error) {
	urls, urlsErr := parseURLs(conf)
	maxReconnects, reconnectsErr := conf.FieldInt(fieldMaxReconnects)
	tlsConf, useTLS, tlsErr := conf.FieldTLSToggled(fieldTLS)
	handshakeFirst, handshakeErr := conf.FieldBool(fieldHandshakeFirst)
	opts, authErr := parseAuth(conf.Namespace(fieldAuth))
	if err := errors.Join(urlsErr, reconnectsErr, tlsErr, handshakeErr, authErr); err != nil {
		return nil, err
	}
	opts = append(opts,
		nats.Name("connect"),
		nats.MaxReconnects(maxReconnects),
		nats.ReconnectWait(retryPause),
		// Without a buffer, a publish during an outage fails, and cannot surface later among newer ones.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warnf("NATS: the connection was lost, and is retried: %v", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { log.Infof("NATS: connected again, to %s", conn.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Errorf("NATS: %v", err) }),
	)
	if useTLS && tlsConf != nil {
		opts = append(opts, nats.Secure(tlsConf))
	} else if useTLS {
		opts = append(opts, nats.Secure())
	}
	if handshakeFirst {
		opts = append(opts, nats.TLSHandshakeFirst())
	}
	return &link{urls: urls, opts: opts}, nil
}

// parseURLs refuses what the client would, because the client's error quotes the URL with its credentials.
func parseURLs(conf *service.ParsedConfig) (string, error) {
	items, err := conf.FieldStringList(fieldURLs)
	if err != nil {
		return "", err
	}
	var urls []string
	for text := range strings.SplitSeq(strings.Join(items, ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		full := text
		if !strings.Contains(text, "://") {
			full = "nats://" + text
		}
		if u, err := url.Parse(full); err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", fmt.Errorf("URL number %d in urls is invalid: write nats://host:port, and put credentials "+
				"with special characters under auth", len(urls)+1)
		}
		urls = append(urls, text)
	}
	if len(urls) == 0 {
		return "", errors.New("urls is empty: list at least one server as nats://host:port")
	}
	return strings.Join(urls, ","), nil
}

func parseAuth(conf *service.ParsedConfig) ([]nats.Option, error) {
	auth, err := optionalStrings(conf, fieldNKeyFile, fieldNKey, fieldCredentialsFile, fieldJWT, fieldJWTSeed,
		fieldUser, fieldPassword, fieldToken)
	if err != nil {
		return nil, err
	}
	opts := []nats.Option{nats.UserInfo(auth[fieldUser], auth[fieldPassword]), nats.Token(auth[fieldToken])}
	if file := auth[fieldNKeyFile]; file != "" {
		opt, err := nats.NkeyOptionFromSeed(file)
		if err != nil {
			return nil, fmt.Errorf("auth.nkey_file: %w", err)
		}
		opts = append(opts, opt)
	}
	if seed := auth[fieldNKey]; seed != "" {
		pair, err := nkeys.ParseDecoratedUserNKey([]byte(seed))
		if err != nil {
			return nil, fmt.Errorf("auth.nkey: %w", err)
		}
		public, err := pair.PublicKey()
		if err != nil {
			return nil, fmt.Errorf("auth.nkey: %w", err)
		}
		opts = append(opts, nats.Nkey(public, pair.Sign))
	}
	if file := auth[fieldCredentialsFile]; file != "" {
		opts = append(opts, nats.UserCredentials(file))
	}
	if (auth[fieldJWT] == "") != (auth[fieldJWTSeed] == "") {
		return nil, errors.New("set auth.user_jwt and auth.user_nkey_seed together")
	}
	if auth[fieldJWT] != "" {
		opts = append(opts, nats.UserJWTAndSeed(auth[fieldJWT], auth[fieldJWTSeed]))
	}
	return opts, nil
}

func optionalStrings(conf *service.ParsedConfig, fields ...string) (values map[string]string, err error) {
	values = map[string]string{}
	for _, field := range fields {
		if conf.Contains(field) {
			if values[field], err = conf.FieldString(field); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

func (l *link) open() (*nats.Conn, error) {
	if l.conn == nil || l.conn.IsClosed() {
		conn, err := nats.Connect(l.urls, l.opts...)
		if err != nil {
			return nil, fmt.Errorf("check urls, tls and auth: %w", err)
		}
		l.conn = conn
	}
	return l.conn, nil
}

// close sends what is buffered, and disconnects.
func (l *link) close() {
	if l.conn != nil {
		l.conn.Close()
	}
}
