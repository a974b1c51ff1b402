package kafka

import (
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/fields/login"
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
		service.NewObjectField(fieldKerberos, login.Fields()...).
			Description("Whom to log in as, for GSSAPI. The default is the ticket cache.").Optional(),
		service.NewAnyField("aws").Description("Has no effect: AWS_MSK_IAM is not supported.").
			Optional().Deprecated().Secret(),
	).Description("Ways to log in. The client uses the first that the broker supports.").Optional().Advanced()
}

func (c *connection) addSASL(f *fields.Reader) {
	var list []sasl.Mechanism
	for _, item := range f.Objects(fieldSASL) {
		if mechanism := c.readMechanism(item); mechanism != nil {
			list = append(list, mechanism)
		}
	}
	c.opts = append(c.opts, kgo.SASL(list...))
}

// readMechanism returns nil for `none`, and after an error.
func (c *connection) readMechanism(f *fields.Reader) sasl.Mechanism {
	required := func(field string) string {
		text := f.String(field)
		if text == "" {
			f.Failf([]string{field}, "mechanism %s needs it", f.String(fieldMechanism))
		}
		return text
	}
	switch f.Choice(fieldMechanism, strings.Split(mechanisms, ", ")...) {
	case "PLAIN":
		return plain.Auth{User: required(fieldUsername), Pass: required(fieldPassword)}.AsMechanism()
	case "SCRAM-SHA-256":
		return scram.Auth{User: required(fieldUsername), Pass: required(fieldPassword)}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return scram.Auth{User: required(fieldUsername), Pass: required(fieldPassword)}.AsSha512Mechanism()
	case "OAUTHBEARER":
		return oauth.Auth{Token: required(fieldToken), Extensions: f.StringMap(fieldExtensions)}.AsMechanism()
	case "GSSAPI":
		return c.readKerberos(f)
	}
	return nil
}

func (c *connection) readKerberos(f *fields.Reader) sasl.Mechanism {
	client, err := kerberos.NewClient(login.Read(f.Object(fieldKerberos)))
	if err != nil {
		f.Check([]string{fieldKerberos}, err)
		return nil
	}
	c.logouts = append(c.logouts, client.Close)
	return kafkasasl.New(client, f.String(fieldServiceName))
}
