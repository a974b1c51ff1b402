package fromflink

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/connect/connect/internal/flinksql"
)

// A session is what the statements so far have declared and set.
type session struct {
	scope
	settings map[string]flinksql.Option
}

// A scope gives names their meaning. It is a value, so a view keeps the one that it was made in.
type scope struct {
	catalog, database string
	entries           *entry
}

type fullName [3]string

// An entry is a table, a view, or with neither the mark of a DROP. It hides earlier entries of its name.
type entry struct {
	name     fullName
	table    *flinksql.CreateTable
	view     *flinksql.CreateView
	scope    scope // of the view
	previous *entry
}

func newSession() session {
	return session{scope{catalog: "default_catalog", database: "default_database"}, map[string]flinksql.Option{}}
}

func (e *entry) find(name fullName) *entry {
	for e != nil && e.name != name {
		e = e.previous
	}
	if e == nil || e.table == nil && e.view == nil {
		return nil
	}
	return e
}

func (s scope) qualify(parts []string) fullName {
	all := slices.Concat([]string{s.catalog, s.database}[:max(0, 3-len(parts))], parts)
	return fullName{all[0], all[1], strings.Join(all[2:], ".")}
}

func (s scope) with(parts []string, e entry) scope {
	e.name, e.scope, e.previous = s.qualify(parts), s, s.entries
	s.entries = &e
	return s
}

func (s scope) resolve(ref *flinksql.TableRef) (*entry, error) {
	if e := s.entries.find(s.qualify(ref.Name)); e != nil {
		return e, nil
	}
	return nil, ref.Errorf("table %q is not declared: put its CREATE TABLE earlier in the script; names are case-sensitive", strings.Join(ref.Name, "."))
}

func (s *session) declare(statement flinksql.Statement) error {
	switch st := statement.(type) {
	case *flinksql.CreateTable:
		return s.create(st.Line, st.Name, st.IfNotExists, entry{table: st})
	case *flinksql.CreateView:
		return s.create(st.Line, st.Name, st.IfNotExists, entry{view: st})
	case *flinksql.Drop:
		s.scope = s.with(st.Name, entry{})
	case *flinksql.Use:
		if st.Catalog {
			s.catalog, s.database = st.Name[0], "default_database"
		} else {
			name := s.qualify(append(st.Name, ""))
			s.catalog, s.database = name[0], name[1]
		}
	case *flinksql.Set:
		return s.set(st.Option)
	}
	return nil
}

func (s *session) create(line flinksql.Line, name []string, ifNotExists bool, e entry) error {
	if s.entries.find(s.qualify(name)) == nil {
		s.scope = s.with(name, e)
	} else if !ifNotExists {
		return line.Errorf("%q is declared twice", strings.Join(name, "."))
	}
	return nil
}

const (
	settingTimeZone  = "table.local-time-zone"
	settingStateTTL  = "table.exec.state.ttl"
	settingKeytab    = "security.kerberos.login.keytab"
	settingPrincipal = "security.kerberos.login.principal"
	settingKrb5Conf  = "security.kerberos.krb5-conf.path"
)

// requiredSettings change results unless they have Flink's default, given here.
var requiredSettings = map[string]string{
	"table.sql-dialect":                    "default",
	"table.exec.legacy-cast-behaviour":     "disabled",
	"table.exec.sink.not-null-enforcer":    "error",
	"table.exec.sink.type-length-enforcer": "ignore",
}

func (s *session) set(o flinksql.Option) error {
	switch required, has := requiredSettings[o.Key]; {
	case o.Key == "":
		clear(s.settings)
	case o.Value == "":
		delete(s.settings, o.Key)
	case !has:
		s.settings[o.Key] = o
	case !strings.EqualFold(o.Value, required):
		return o.Errorf("the setting %s changes results, and only '%s' is supported", o.Key, required)
	}
	return nil
}

var utcZone = regexp.MustCompile(`^(?i:Z|(Etc/)?(UTC|GMT)([-+]0+(:00)?)?|[-+]00:00)$`)

func (s *session) inUTC() bool { return utcZone.MatchString(s.settings[settingTimeZone].Value) }

func (s *session) ignoredSettings() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.settings)), func(key string) bool {
		return slices.Contains([]string{settingTimeZone, settingKeytab, settingPrincipal, settingKrb5Conf}, key)
	})
}

// login adds the Kerberos login, which Flink takes from its own settings rather than from a table's options.
func (s *session) login(b *block, needed bool) {
	login := newBlock()
	for _, pair := range [][2]string{{settingPrincipal, "principal"}, {settingKeytab, "keytab"}, {settingKrb5Conf, "krb5_conf"}} {
		if o, isSet := s.settings[pair[0]]; isSet {
			login.set(pair[1], o.Value)
		}
	}
	if login.Content != nil {
		b.set("kerberos", login)
	} else if needed {
		b.note("Flink's login is not in the script. Run kinit first, or add kerberos: {principal: ..., keytab: ...}.")
	}
}
