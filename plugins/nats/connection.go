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

	"github.com/connect/connect/internal/fields"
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
	f := fields.NewReader(conf)
	opts := append(readAuth(f.Object(fieldAuth)),
		nats.Name("connect"),
		nats.MaxReconnects(f.Int(fieldMaxReconnects)),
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
	if f.Bool(fieldTLS, "enabled") {
		opts = append(opts, nats.Secure(f.TLS(fieldTLS)))
	}
	if f.Bool(fieldHandshakeFirst) {
		opts = append(opts, nats.TLSHandshakeFirst())
	}
	urls, err := joinURLs(f.Strings(fieldURLs))
	f.Check(nil, err)
	return &link{urls: urls, opts: opts}, f.Err()
}

// joinURLs refuses what the client would, because the client's error quotes the URL with its credentials.
func joinURLs(items []string) (string, error) {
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

func readAuth(f *fields.Reader) []nats.Option {
	opts := []nats.Option{nats.UserInfo(f.String(fieldUser), f.String(fieldPassword)), nats.Token(f.String(fieldToken))}
	if file := f.String(fieldNKeyFile); file != "" {
		opt, err := nats.NkeyOptionFromSeed(file)
		f.Check([]string{fieldNKeyFile}, err)
		opts = append(opts, opt)
	}
	if seed := f.String(fieldNKey); seed != "" {
		opt, err := nkeyOption(seed)
		f.Check([]string{fieldNKey}, err)
		opts = append(opts, opt)
	}
	if file := f.String(fieldCredentialsFile); file != "" {
		opts = append(opts, nats.UserCredentials(file))
	}
	switch jwt, seed := f.String(fieldJWT), f.String(fieldJWTSeed); {
	case (jwt == "") != (seed == ""):
		f.Failf(nil, "set user_jwt and user_nkey_seed together")
	case jwt != "":
		opts = append(opts, nats.UserJWTAndSeed(jwt, seed))
	}
	return opts
}

func nkeyOption(seed string) (nats.Option, error) {
	pair, err := nkeys.ParseDecoratedUserNKey([]byte(seed))
	if err != nil {
		return nil, err
	}
	public, err := pair.PublicKey()
	return nats.Nkey(public, pair.Sign), err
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
