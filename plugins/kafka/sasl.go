package kafka

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/kerberos"
	"github.com/connect/connect/internal/kerberos/kafkasasl"
)

const (
	fieldSASL        = "sasl"
	fieldMechanism   = "mechanism"
	fieldUsername    = "username"
	fieldPassword    = "password"
	fieldToken       = "token"
	fieldExtensions  = "extensions"
	fieldServiceName = "service_name"
	fieldKerberos    = "kerberos"

	mechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI, none"
)

func saslField() *service.ConfigField {
	return service.NewObjectListField(fieldSASL,
		service.NewStringField(fieldMechanism).
			Description("One of "+mechanisms+".").
			LintRule(fmt.Sprintf(`root = if !%[1]q.uppercase().split(", ").contains(this.string().uppercase()) {
				"SASL mechanism " + this.string() + " is not supported: use one of " + %[1]q
			}`, mechanisms)),
		service.NewStringField(fieldUsername).Description("The user, for PLAIN and SCRAM.").Default(""),
		service.NewStringField(fieldPassword).Description("The password, for PLAIN and SCRAM.").Default("").Secret(),
		service.NewStringField(fieldToken).Description("The token, for OAUTHBEARER.").Default("").Secret(),
		service.NewStringMapField(fieldExtensions).Description("Extensions, for OAUTHBEARER.").Optional(),
		service.NewStringField(fieldServiceName).
			Description("The first part of the brokers' principal, for GSSAPI.").Default("kafka"),
		service.NewObjectField(fieldKerberos, config.KerberosLoginFields()...).
			Description("Whom to log in as, for GSSAPI. The default is the ticket cache.").Optional(),
		service.NewAnyField("aws").Description("Has no effect: AWS_MSK_IAM is not supported.").
			Optional().Deprecated().Secret(),
	).Description("Ways to log in. The client uses the first that the broker supports.").Optional().Advanced()
}

func (c *connection) addSASL(conf *service.ParsedConfig) error {
	if !conf.Contains(fieldSASL) {
		return nil
	}
	items, err := conf.FieldObjectList(fieldSASL)
	if err != nil {
		return err
	}
	var list []sasl.Mechanism
	for _, item := range items {
		name, err := item.FieldString(fieldMechanism)
		if err != nil {
			return err
		}
		if strings.EqualFold(name, "none") {
			continue
		}
		mechanism, err := c.parseMechanism(strings.ToUpper(name), item)
		if err != nil {
			return fmt.Errorf("SASL mechanism %s: %w", name, err)
		}
		list = append(list, mechanism)
	}
	c.opts = append(c.opts, kgo.SASL(list...))
	return nil
}

func (c *connection) parseMechanism(name string, conf *service.ParsedConfig) (sasl.Mechanism, error) {
	switch name {
	case "PLAIN":
		user, password, err := parsePassword(conf)
		return plain.Auth{User: user, Pass: password}.AsMechanism(), err
	case "SCRAM-SHA-256":
		user, password, err := parsePassword(conf)
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), err
	case "SCRAM-SHA-512":
		user, password, err := parsePassword(conf)
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), err
	case "OAUTHBEARER":
		return parseToken(conf)
	case "GSSAPI":
		return c.parseKerberos(conf)
	}
	return nil, errors.New("not supported: use one of " + mechanisms)
}

func (c *connection) parseKerberos(conf *service.ParsedConfig) (sasl.Mechanism, error) {
	serviceName, nameErr := conf.FieldString(fieldServiceName)
	login, loginErr := config.ParseKerberosLogin(conf.Namespace(fieldKerberos))
	if err := errors.Join(nameErr, loginErr); err != nil {
		return nil, err
	}
	client, err := kerberos.NewClient(login)
	if err != nil {
		return nil, err
	}
	c.logouts = append(c.logouts, client.Close)
	return kafkasasl.New(client, serviceName), nil
}

func parsePassword(conf *service.ParsedConfig) (user, password string, err error) {
	user, userErr := conf.FieldString(fieldUsername)
	password, passwordErr := conf.FieldString(fieldPassword)
	if err = errors.Join(userErr, passwordErr); err == nil && (user == "" || password == "") {
		err = errors.New("set username and password")
	}
	return user, password, err
}

func parseToken(conf *service.ParsedConfig) (sasl.Mechanism, error) {
	token, err := conf.FieldString(fieldToken)
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("set token")
	}
	auth := oauth.Auth{Token: token}
	if conf.Contains(fieldExtensions) {
		auth.Extensions, err = conf.FieldStringMap(fieldExtensions)
	}
	return auth.AsMechanism(), err
}
