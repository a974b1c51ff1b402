package kerberos

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"
)

// readKeytab returns each principal's keys, newest first.
func readKeytab(path string) (map[principal][]types.EncryptionKey, error) {
	data, err := readFile(strings.TrimPrefix(path, "FILE:"))
	if err != nil {
		return nil, fmt.Errorf("reading the keytab: %w", err)
	}
	var table keytab.Keytab
	// gokrb5's errors quote the file's bytes, keys included.
	if table.Unmarshal(data) != nil || len(table.Entries) == 0 {
		return nil, fmt.Errorf("%s is not a keytab, or is empty or damaged: check it with klist -k", path)
	}
	entries := table.Entries
	slices.Reverse(entries)
	order := make([]int, len(entries)) // the entries' type is not exported
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(entries[b].KVNO, entries[a].KVNO) })
	keys := map[principal][]types.EncryptionKey{}
	for _, i := range order {
		name := principal{strings.Join(entries[i].Principal.Components, "/"), entries[i].Principal.Realm}
		keys[name] = append(keys[name], entries[i].Key)
	}
	return keys, nil
}

// keytabPrincipal finds the one principal in the keytab that wanted, which may be empty, can mean.
func keytabPrincipal(path string, wanted principal, defaultRealm string) (principal, error) {
	keys, err := readKeytab(path)
	if err != nil {
		return principal{}, err
	}
	if full := (principal{wanted.name, cmp.Or(wanted.realm, defaultRealm)}); keys[full] != nil {
		return full, nil
	}
	var matches []principal
	var held []string
	for name := range maps.Keys(keys) {
		held = append(held, name.String())
		if wanted.name == "" || wanted.names(name) {
			matches = append(matches, name)
		}
	}
	slices.Sort(held)
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return principal{}, fmt.Errorf("the keytab %s has no key for %s: it holds %q", path, wanted, held)
	}
	return principal{}, fmt.Errorf("the keytab %s holds %q: set principal to one of them", path, held)
}

// loginKeys returns name's AES keys, newest first.
func loginKeys(path string, name principal) ([]types.EncryptionKey, error) {
	all, err := readKeytab(path)
	if err != nil {
		return nil, err
	}
	if len(all[name]) == 0 {
		return nil, fmt.Errorf("the keytab %s has no key for %s any more", path, name)
	}
	newest := all[name][0].KeyType
	keys := slices.DeleteFunc(all[name], func(k types.EncryptionKey) bool { return keyBytes[k.KeyType] == 0 })
	if len(keys) == 0 {
		return nil, fmt.Errorf("unsupported cipher %s: the keytab %s has no AES key for %s; export one", cipherName(newest), path, name)
	}
	return keys, nil
}

// parseOwnPrincipal reads the principal to log in as, which may be empty.
func parseOwnPrincipal(text string) (principal, error) {
	if text == "" {
		return principal{}, nil
	}
	host, err := os.Hostname()
	if err != nil {
		return principal{}, err
	}
	return parsePrincipal(text, host)
}
