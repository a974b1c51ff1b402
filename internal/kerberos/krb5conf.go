package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxFileBytes = 16 << 20 // of a krb5.conf, keytab or ticket cache
	maxConfFiles = 256
	maxConfDepth = 16
)

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

// A profile holds krb5.conf's values by section, subsections and key. As in MIT Kerberos, the first value wins, and
// keys that nobody asks for may hold anything. gokrb5's reader follows no includes and rejects such keys' values.
type profile struct {
	values map[string][]string
	files  int
}

// loadProfile reads a list of files, of which at least one must exist.
func loadProfile(paths string) (*profile, error) {
	paths = cmp.Or(paths, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	p := &profile{values: map[string][]string{}}
	for _, path := range filepath.SplitList(paths) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := p.include(path); err != nil {
			return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
		}
	}
	if p.files == 0 {
		return nil, fmt.Errorf("the Kerberos configuration %s does not exist: set krb5_conf or KRB5_CONFIG", paths)
	}
	return p, nil
}

func (p *profile) include(path string) error {
	if p.files++; p.files > maxConfFiles {
		return fmt.Errorf("more than %d files are included: look for a loop at %s", maxConfFiles, path)
	}
	data, err := readFile(path)
	if err != nil {
		return err
	}
	return p.parse(string(data), path)
}

// includedName matches the files that includedir takes.
var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

// includeDir lets the directory be missing, as it is when only krb5.conf itself is mounted into a container.
func (p *profile) includeDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range entries {
		if e.IsDir() || !includedName.MatchString(e.Name()) {
			continue
		}
		// A dangling link, such as the one to a missing system crypto policy, holds nothing that we need.
		if err := p.include(filepath.Join(dir, e.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

var directive = regexp.MustCompile(`^include(dir)?\s+([^=\s].*)$`)

func (p *profile) parse(text, path string) error {
	var scope []string // the section and the open subsections
	pending := ""      // a key whose brace may follow on the next line
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		line = strings.TrimSpace(line)
		key, value, isPair := strings.Cut(line, "=")
		key, value = strings.TrimRight(key, "* \t"), cleanValue(value)
		switch m := directive.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case m != nil:
			target, follow := m[2], p.include
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(path), target)
			}
			if m[1] != "" {
				follow = p.includeDir
			}
			if err := follow(target); err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			scope = []string{strings.ToLower(strings.TrimSpace(section))}
		case line[0] == '}' && len(scope) > 1:
			scope = scope[:len(scope)-1]
		case line[0] == '{':
			scope = append(scope, pending)
		case value == "{":
			scope = append(scope, key)
		case isPair && value == "":
			pending = key
		case isPair:
			name := strings.Join(append(scope, strings.ToLower(key)), "\n")
			p.values[name] = append(p.values[name], value)
		}
		if len(scope) > maxConfDepth {
			return fmt.Errorf("%s: braces nest more than %d deep", path, maxConfDepth)
		}
	}
	return nil
}

var trailingComment = regexp.MustCompile(`\s[#;].*`)

func cleanValue(value string) string {
	return strings.Trim(strings.TrimSpace(trailingComment.ReplaceAllString(value, "")), `"`)
}

func (p *profile) all(path ...string) []string { return p.values[strings.Join(path, "\n")] }

func (p *profile) libdefault(key string) string { return cmp.Or(p.all("libdefaults", key)...) }

// enabled reads a switch that is on unless the file turns it off.
func (p *profile) enabled(key string) bool {
	switch strings.ToLower(p.libdefault(key)) {
	case "false", "no", "n", "off", "0", "nil":
		return false
	}
	return true
}

// realmOf returns the realm that domain_realm gives to host or its nearest domain, or "".
func (p *profile) realmOf(host string) string {
	for host != "" {
		if realm := cmp.Or(p.all("domain_realm", host)...); realm != "" {
			return realm
		}
		if host[0] == '.' {
			host = host[1:]
		} else if dot := strings.IndexByte(host, '.'); dot >= 0 {
			host = host[dot:]
		} else {
			break
		}
	}
	return ""
}

var lifetimeForms = []*regexp.Regexp{
	regexp.MustCompile(`^(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})m)?(?:(\d{1,9})s?)?$`),
	regexp.MustCompile(`^()(\d{1,5}):(\d\d)(?::(\d\d))?$`),
}

// ticketLifetime is the lifetime to ask for. The KDC may grant less.
func (p *profile) ticketLifetime() time.Duration {
	var total time.Duration
	for _, form := range lifetimeForms {
		if m := form.FindStringSubmatch(strings.ReplaceAll(p.libdefault("ticket_lifetime"), " ", "")); m != nil {
			for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
				n, _ := strconv.Atoi(m[i+1]) // a part left out counts as zero
				total += time.Duration(n) * unit
			}
		}
	}
	return cmp.Or(total, 24*time.Hour)
}
