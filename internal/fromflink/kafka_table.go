package fromflink

import (
	"regexp"
	"slices"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

// A kafkaTable says how a table's columns lie in a record.
type kafkaTable struct {
	format       string
	formatPrefix string // of the format's own options
	keyFormat    string // "", "json" or "raw"
	keyFields    []string
	keyPrefix    string // that the key's columns have and its JSON fields lack
	keyOnly      bool   // the value does not repeat the key's fields
}

func splitList(text, separator string) []string {
	return slices.DeleteFunc(strings.Split(strings.Join(strings.Fields(text), ""), separator), func(item string) bool { return item == "" })
}

// readKafkaTable takes the options of a record's layout. formats lists the formats that its value may have.
func readKafkaTable(tb *table, formats ...string) *kafkaTable {
	key := "format"
	if _, isSet := tb.unread["value.format"]; isSet {
		key = "value.format"
	} else if _, isSet := tb.unread[key]; !isSet {
		tb.required(key)
	}
	k := &kafkaTable{format: tb.choice(key, formats...)}
	k.formatPrefix = strings.TrimSuffix(key, "format") + k.format + "."
	k.keyOnly = tb.choice("value.fields-include", "all", "except_key") == "except_key"
	prefix, _ := tb.take("key.fields-prefix")
	k.keyPrefix = prefix.Value
	if _, isSet := tb.unread["key.format"]; !isSet && tb.connector == kafkaConnector {
		return k
	}
	k.keyFormat = tb.choice("key.format", "json", "raw")
	if k.keyFields = tb.PrimaryKey; tb.connector == kafkaConnector {
		k.keyFields = splitList(tb.required("key.fields").Value, ";")
	}
	if len(k.keyFields) == 0 {
		tb.fail(tb.Errorf("the key has no fields: upsert-kafka needs a PRIMARY KEY, and kafka needs key.fields"))
	}
	for _, name := range k.keyFields {
		i := slices.IndexFunc(tb.Columns, func(c flinksql.Column) bool { return c.Name == name && isPhysical(c) })
		if i < 0 {
			tb.fail(tb.Errorf("the key field %q is not a column", name))
		} else if typ, _ := scalarType(tb.Columns[i].Type); k.keyFormat == "raw" && (len(k.keyFields) > 1 || !typ.is(codec.String)) {
			tb.fail(tb.Errorf("key.format = raw is supported only for one STRING column"))
		}
	}
	tb.choice("key.raw.charset", "utf-8")
	return k
}

func (k *kafkaTable) onlyInKey(column string) bool {
	return k.keyOnly && slices.Contains(k.keyFields, column)
}

// A valid name has nothing that the input reads as a partition, or that the output interpolates.
var (
	topicName = regexp.MustCompile(`^[\w.-]+$`)
	topicList = regexp.MustCompile(`^[\w.-]+(\s*;\s*[\w.-]*)*$`)
)

// topic takes the option that names what the table reads or writes.
func (tb *table) topic(valid *regexp.Regexp, rule string) string {
	option := tb.required("topic")
	if !valid.MatchString(option.Value) {
		tb.reject(option, "%s, not %.60q", rule, option.Value)
	}
	tb.address = "topic " + option.Value
	return option.Value
}

var jaasUser = regexp.MustCompile(`(?:^|\s)username\s*=\s*"([^"\\]*)"`)

// kafkaConnection returns the fields that reach the brokers.
func (t *translator) kafkaConnection(tb *table) *block {
	b := newBlock().set("seed_brokers", splitList(tb.required("properties.bootstrap.servers").Value, ","))
	if id, found := tb.take("properties.client.id"); found {
		b.set("client_id", id.Value)
	}
	protocol := tb.choice("properties.security.protocol", "plaintext", "ssl", "sasl_plaintext", "sasl_ssl")
	if strings.HasSuffix(protocol, "ssl") {
		b.set("tls", t.kafkaTLS(tb))
	}
	if !strings.HasPrefix(protocol, "sasl") {
		return b
	}
	mechanism := tb.choice("properties.sasl.mechanism", "gssapi", "plain", "scram-sha-256", "scram-sha-512")
	sasl := newBlock().set("mechanism", strings.ToUpper(mechanism))
	if mechanism == "gssapi" {
		if name, found := tb.take("properties.sasl.kerberos.service.name"); found {
			sasl.set("service_name", name.Value)
		}
		t.login(sasl, true)
		return b.set("sasl", []*block{sasl})
	}
	// Only the user's name leaves the JAAS line, and only when nothing before it could be part of a password.
	jaas, _ := tb.take("properties.sasl.jaas.config")
	beforePassword, _, _ := strings.Cut(jaas.Value, "password")
	if match := jaasUser.FindStringSubmatch(beforePassword); match != nil {
		sasl.set("username", match[1])
	} else {
		sasl.set("username", t.secret(tb, "username", "the Kafka user"))
	}
	return b.set("sasl", []*block{sasl.set("password", t.secret(tb, "password", "the Kafka password"))})
}

// kafkaTLS asks for PEM files, since Java's key stores are in formats of its own.
func (t *translator) kafkaTLS(tb *table) *block {
	tls := newBlock().set("enabled", true)
	if keys, _ := tb.takeAll("properties.ssl.truststore."); keys != nil {
		tls.set("root_cas_file", t.secret(tb, "ca_file", "the path of a PEM file with the trust store"))
	}
	if keys, _ := tb.takeAll("properties.ssl.keystore.", "properties.ssl.key."); keys != nil {
		tls.set("client_certs", []*block{newBlock().
			set("cert_file", t.secret(tb, "cert_file", "the path of a PEM file with the client certificate")).
			set("key_file", t.secret(tb, "key_file", "the path of a PEM file with the client key"))})
	}
	return tls
}
