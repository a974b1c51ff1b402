package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/sitexml"
)

// The HBase keys that take effect.
const (
	keyQuorum           = "hbase.zookeeper.quorum"
	keyZookeeperPort    = "hbase.zookeeper.property.clientPort"
	keyClientQuorum     = "hbase.client.zookeeper.quorum"
	keyClientQuorumPort = "hbase.client.zookeeper.property.clientPort"
	keyZnodeParent      = "zookeeper.znode.parent"
	keyRegistry         = "hbase.client.registry.impl"
	keyBootstrapServers = "hbase.client.bootstrap.servers"
	keyMasters          = "hbase.masters"
	keyMasterPort       = "hbase.master.port"
	keyRegionServerPort = "hbase.regionserver.port"

	keyCallTimeout     = "hbase.rpc.timeout"
	keyDialTimeout     = "hbase.ipc.client.socket.timeout.connect"
	keyPause           = "hbase.client.pause"
	keyMaxTotalTasks   = "hbase.client.max.total.tasks"
	keyMaxServerTasks  = "hbase.client.max.perserver.tasks"
	keyMaxRegionTasks  = "hbase.client.max.perregion.tasks"
	keyClientCellBytes = "hbase.client.keyvalue.maxsize"
	keyServerCellBytes = "hbase.server.keyvalue.maxsize"

	keyAuthentication        = "hbase.security.authentication"
	keyMasterPrincipal       = "hbase.master.kerberos.principal"
	keyRegionServerPrincipal = "hbase.regionserver.kerberos.principal"
	keyProtection            = "hbase.rpc.protection"
	keyKeytab                = "hbase.client.keytab.file"
	keyKeytabPrincipal       = "hbase.client.keytab.principal"
	keyClientPrincipal       = "hbase.client.kerberos.principal"

	keyClientTLS        = "hbase.client.netty.tls.enabled"
	keyServerTLS        = "hbase.server.netty.tls.enabled"
	keyServerPlaintext  = "hbase.server.netty.tls.supportplaintext"
	keyVerifyHostname   = "hbase.client.netty.tls.verify.server.hostname"
	keyTLSProtocols     = "hbase.rpc.tls.enabledProtocols"
	keyTruststore       = "hbase.rpc.tls.truststore.location"
	keyTruststoreType   = "hbase.rpc.tls.truststore.type"
	keyKeystore         = "hbase.rpc.tls.keystore.location"
	keyKeystoreType     = "hbase.rpc.tls.keystore.type"
	keyKeystorePassword = "hbase.rpc.tls.keystore.password"
)

var effectiveKeys = []string{
	keyQuorum, keyZookeeperPort, keyClientQuorum, keyClientQuorumPort, keyZnodeParent, keyRegistry, keyBootstrapServers,
	keyMasters, keyMasterPort, keyRegionServerPort,
	keyCallTimeout, keyDialTimeout, keyPause, keyMaxTotalTasks, keyMaxServerTasks, keyMaxRegionTasks,
	keyClientCellBytes, keyServerCellBytes,
	keyAuthentication, keyMasterPrincipal, keyRegionServerPrincipal, keyProtection, keyKeytab, keyKeytabPrincipal,
	keyClientPrincipal,
	keyClientTLS, keyServerTLS, keyServerPlaintext, keyVerifyHostname, keyTLSProtocols, keyTruststore, keyTruststoreType,
	keyKeystore, keyKeystoreType, keyKeystorePassword,
}

// settings reads a connection's three sources: fields, properties and the site files. It keeps the first error, after
// which its answers mean nothing.
type settings struct {
	conf       *service.ParsedConfig
	properties map[string]string
	site       sitexml.Site
	log        *service.Logger
	err        error
}

func loadSettings(conf *service.ParsedConfig, log *service.Logger) (*settings, error) {
	s := &settings{conf: conf, log: log}
	var err error
	if s.properties, err = parseProperties(conf); err != nil {
		return nil, fmt.Errorf("%s: %w", fieldProperties, err)
	}
	path, source := s.field(fieldHBaseSite), fieldHBaseSite
	if dir := os.Getenv("HBASE_CONF_DIR"); path == "" && dir != "" {
		path, source = filepath.Join(dir, "hbase-site.xml"), "HBASE_CONF_DIR"
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			log.Warnf("HBASE_CONF_DIR is set, but %s does not exist.", path)
			path = ""
		}
	}
	if path != "" {
		if s.site, err = sitexml.Load(path); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
	}
	return s, nil
}

// parseProperties leaves out empty values, so that an unset environment variable cannot blank a key of the file.
func parseProperties(conf *service.ParsedConfig) (map[string]string, error) {
	if !conf.Contains(fieldProperties) {
		return nil, nil
	}
	values, err := conf.FieldAnyMap(fieldProperties)
	if err != nil {
		return nil, err
	}
	properties := make(map[string]string, len(values))
	for key, value := range values {
		text, err := fieldText(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if text != "" {
			properties[strings.TrimSpace(key)] = text
		}
	}
	return properties, nil
}

// fieldText returns a field as Hadoop would write it, with commas between a list's items, or "" if it is unset.
func fieldText(conf *service.ParsedConfig, path ...string) (string, error) {
	if !conf.Contains(path...) {
		return "", nil
	}
	v, err := conf.FieldAny(path...)
	if err != nil {
		return "", err
	}
	// Benthos hands over a field of unknown type as a YAML node.
	if node, ok := v.(interface{ Decode(any) error }); ok {
		v = nil
		if err := node.Decode(&v); err != nil {
			return "", errors.New("the value is not valid YAML")
		}
	}
	items, ok := v.([]any)
	if !ok {
		items = []any{v}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		switch t := item.(type) {
		case nil:
		case float64:
			texts[i] = strconv.FormatFloat(t, 'f', -1, 64)
		case []any, map[string]any, map[any]any:
			return "", errors.New("expected a plain value or a list of them")
		default:
			texts[i] = strings.TrimSpace(fmt.Sprint(t))
		}
	}
	return strings.Join(texts, ","), nil
}

// fail records err, if there is one, as the fault of the named field or key.
func (s *settings) fail(name string, err error) {
	if s.err == nil && err != nil {
		s.err = fmt.Errorf("%s: %w", name, err)
	}
}

func (s *settings) field(path ...string) string {
	text, err := fieldText(s.conf, path...)
	s.fail(strings.Join(path, "."), err)
	return text
}

// first returns whichever of keys, which are names for one setting, has precedence, or "" if none is set.
func (s *settings) first(keys ...string) string {
	for _, has := range []func(string) bool{s.inProperties, s.site.Has} {
		if i := slices.IndexFunc(keys, has); i >= 0 {
			return keys[i]
		}
	}
	return ""
}

func (s *settings) inProperties(key string) bool { return s.properties[key] != "" }

func (s *settings) text(key string) string {
	v, err := s.site.Get(key, s.properties)
	s.fail("the site file", err)
	return strings.TrimSpace(v)
}

// fieldOr returns the field at path or, if it is unset, the key's value, and names the one it took.
func (s *settings) fieldOr(key string, path ...string) (value, name string) {
	if v := s.field(path...); v != "" {
		return v, strings.Join(path, ".")
	}
	return s.text(key), key
}

func (s *settings) number(key string, low, high int) (n int, set bool) {
	text := s.text(key)
	if text == "" {
		return 0, false
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		s.fail(key, fmt.Errorf("%q is not a whole number from %d to %d", text, low, high))
	}
	return n, true
}

func (s *settings) flag(key string, unset bool) bool {
	text := s.text(key)
	switch strings.ToLower(text) {
	case "":
		return unset
	case "true":
		return true
	case "false":
		return false
	}
	s.fail(key, fmt.Errorf("%q is not true or false", text))
	return unset
}

func (s *settings) warnOfIgnored() {
	for _, key := range slices.Sorted(maps.Keys(s.properties)) {
		if !slices.Contains(effectiveKeys, key) && !s.site.RefersTo(key) {
			s.log.Warnf("The key %q in properties has no effect on this HBase client.", key)
		}
	}
}

// splitList splits at commas and white space.
func splitList(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
