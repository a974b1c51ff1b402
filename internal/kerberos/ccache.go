package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"
)

// cacheName returns the ticket cache's name with krb5.conf's parameters filled in.
func cacheName(configured string, conf *profile) string {
	name := cmp.Or(configured, os.Getenv("KRB5CCNAME"), conf.libdefault("default_ccache_name"), "/tmp/krb5cc_%{uid}")
	uid := strconv.Itoa(os.Getuid())
	return strings.NewReplacer("%{uid}", uid, "%{USERID}", uid, "%{euid}", strconv.Itoa(os.Geteuid()),
		"%{username}", os.Getenv("USER"), "%{TEMP}", os.TempDir()).Replace(name)
}

// cachePath returns the file that holds the named cache now.
func cachePath(name string) (string, error) {
	kind, rest, typed := strings.Cut(name, ":")
	switch {
	case !typed || len(kind) < 2 || strings.Contains(kind, "/"):
		return name, nil
	case strings.EqualFold(kind, "FILE"):
		return rest, nil
	case strings.EqualFold(kind, "DIR"):
		if path, ok := strings.CutPrefix(rest, ":"); ok {
			return path, nil
		}
		primary, err := readFile(filepath.Join(rest, "primary"))
		return filepath.Join(rest, strings.TrimSpace(string(primary))), err
	}
	return "", fmt.Errorf("the type %s is not supported, only FILE and DIR: run kinit -c FILE:PATH and set ccache to it, or set keytab", kind)
}

// A ticketCache is what kinit left in a cache.
type ticketCache struct {
	owner principal
	tgt   *ticket // the one that lasts longest; nil if there is none
}

func readCache(name string) (ticketCache, error) {
	path, err := cachePath(name)
	var data []byte
	if err == nil {
		data, err = readFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return ticketCache{}, fmt.Errorf("no Kerberos credentials: no keytab is set, and the ticket cache %s does not exist; set keytab or run kinit", name)
	}
	if err != nil {
		return ticketCache{}, fmt.Errorf("the ticket cache %s: %w", name, err)
	}
	cache, ok := parseCache(data)
	if !ok || cache.tgt == nil {
		return ticketCache{}, fmt.Errorf("the ticket cache %s holds no ticket-granting ticket, or is damaged: run kinit", name)
	}
	return cache, nil
}

// parseCache reads versions 3 and 4 of MIT's file format, up to the first incomplete entry, since another process may
// be appending one. gokrb5's reader panics on such a file.
func parseCache(data []byte) (cache ticketCache, ok bool) {
	r := cacheReader{data}
	var version uint16
	var header cryptobyte.String
	if !r.ReadUint16(&version) || version != 0x0503 && version != 0x0504 ||
		version == 0x0504 && !r.ReadUint16LengthPrefixed(&header) || !r.principal(&cache.owner) {
		return ticketCache{}, false
	}
	for {
		var client, server principal
		var keyType uint16
		var end uint32
		var key, encoded, second []byte
		if !r.principal(&client) || !r.principal(&server) ||
			!r.ReadUint16(&keyType) || version == 0x0503 && !r.Skip(2) || !r.data(&key) ||
			!r.Skip(8) || !r.ReadUint32(&end) || !r.Skip(9) || // the other times and the flags
			!r.skipList() || !r.skipList() || // addresses and authorisation data
			!r.data(&encoded) || !r.data(&second) {
			return cache, true
		}
		t := &ticket{key: types.EncryptionKey{KeyType: int32(keyType), KeyValue: key}, expires: time.Unix(int64(end), 0)}
		if client == cache.owner && server == ticketGranter(client.realm, client.realm) && t.wire.Unmarshal(encoded) == nil &&
			(cache.tgt == nil || t.expires.After(cache.tgt.expires)) {
			cache.tgt = t
		}
	}
}

type cacheReader struct{ cryptobyte.String }

func (r *cacheReader) data(into *[]byte) bool {
	var size uint32
	return r.ReadUint32(&size) && r.ReadBytes(into, int(size))
}

func (r *cacheReader) principal(into *principal) bool {
	var count uint32
	var realm, part []byte
	if !r.Skip(4) || !r.ReadUint32(&count) || !r.data(&realm) {
		return false
	}
	var parts []string
	for range count {
		if !r.data(&part) {
			return false
		}
		parts = append(parts, string(part))
	}
	*into = principal{strings.Join(parts, "/"), string(realm)}
	return true
}

func (r *cacheReader) skipList() bool {
	var count uint32
	var item []byte
	ok := r.ReadUint32(&count)
	for ; ok && count > 0; count-- {
		ok = r.Skip(2) && r.data(&item)
	}
	return ok
}
