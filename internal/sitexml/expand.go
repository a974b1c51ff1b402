package sitexml

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"
)

const (
	maxReferences = 256 // followed for one key
	maxValueBytes = 64 << 10
)

// reference matches an innermost ${name}, so that ${a.${b}} resolves from the inside, as in Hadoop.
var reference = regexp.MustCompile(`\$\{[^${}\s]+\}`)

// Get returns key's value with its references replaced, or "" if it has none. overrides come before the files, both
// for key and for what it refers to, and are taken literally. Only the keys asked for are expanded, since real files
// hold references that only a server can resolve.
func (s Site) Get(key string, overrides map[string]string) (string, error) {
	if v, ok := overrides[key]; ok {
		return v, nil
	}
	x := expansion{site: s, overrides: overrides}
	v, err := x.expand([]string{key})
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	return v, nil
}

type expansion struct {
	site      Site
	overrides map[string]string
	followed  int
}

// expand expands the last key of chain. The keys before it led there.
func (x *expansion) expand(chain []string) (string, error) {
	value := x.site.entries[chain[len(chain)-1]].value
	for {
		if len(value) > maxValueBytes {
			return "", fmt.Errorf("the value is longer than %d KiB", maxValueBytes>>10)
		}
		at := reference.FindStringIndex(value)
		if at == nil {
			return value, nil
		}
		if x.followed++; x.followed > maxReferences {
			return "", fmt.Errorf("the value needs more than %d references", maxReferences)
		}
		v, err := x.resolve(value[at[0]+2:at[1]-1], chain)
		if err != nil {
			return "", err
		}
		value = value[:at[0]] + v + value[at[1]:]
	}
}

func (x *expansion) resolve(name string, chain []string) (string, error) {
	if spec, ok := strings.CutPrefix(name, "env."); ok {
		return environment(spec)
	}
	if v, ok := x.overrides[name]; ok {
		return v, nil
	}
	if slices.Contains(chain, name) {
		return "", errors.New("the references form a cycle: " + strings.Join(append(chain, name), " -> "))
	}
	if _, ok := x.site.entries[name]; ok {
		return x.expand(append(chain, name))
	}
	// Java's system properties, as far as they mean something outside a JVM.
	switch name {
	case "user.home":
		return os.UserHomeDir()
	case "user.dir":
		return os.Getwd()
	case "java.io.tmpdir":
		return os.TempDir(), nil
	case "user.name":
		if u, err := user.Current(); err == nil {
			return u.Username, nil
		}
	}
	return "", fmt.Errorf("${%s} is not defined: set it in the file or under properties", name)
}

// environment resolves NAME, NAME-default (used if unset) or NAME:-default (used if unset or empty).
func environment(spec string) (string, error) {
	name, fallback, hasFallback := strings.Cut(spec, "-")
	name, emptyIsUnset := strings.CutSuffix(name, ":")
	v, set := os.LookupEnv(name)
	switch {
	case set && (v != "" || !emptyIsUnset):
		return v, nil
	case hasFallback:
		return fallback, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set", name)
}

// RefersTo says whether any value in the files holds a reference to key.
func (s Site) RefersTo(key string) bool {
	for _, e := range s.entries {
		if strings.Contains(e.value, "${"+key+"}") {
			return true
		}
	}
	return false
}
