package fromflink

import (
	"regexp"
	"slices"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/flinksql"
	"github.com/connect/connect/internal/hbase"
)

// An hbaseTable is a table by the connector's rules: each ROW is a family, and the one other column is the row key.
type hbaseTable struct {
	rowKey   flinksql.Column
	families []flinksql.Column
	// head holds the fields that every component starts with: the connection, the table and its null literal.
	head *block
}

func (t *translator) hbaseTable(tb *table) (*hbaseTable, error) {
	h := &hbaseTable{head: t.hbaseConnection(tb)}
	for _, column := range tb.Columns {
		switch {
		case !isPhysical(column):
		case column.Type.Fields != nil:
			if err := config.CheckFamily(column.Name); err != nil {
				return nil, column.Errorf("column %q: %v", column.Name, err)
			}
			h.families = append(h.families, column)
			for _, qualifier := range column.Type.Fields {
				tb.checkCell(qualifier)
			}
		case h.rowKey.Name != "":
			return nil, column.Errorf("%q and %q are both outside a ROW, but an HBase table has one row key: put the other columns in a family's ROW", h.rowKey.Name, column.Name)
		default:
			h.rowKey = column
			tb.checkCell(column)
		}
	}
	switch {
	case h.rowKey.Name == "" || h.families == nil:
		return nil, tb.Errorf("an HBase table needs one plain column, its row key, and a ROW for each family")
	case tb.PrimaryKey != nil && !slices.Equal(tb.PrimaryKey, []string{h.rowKey.Name}):
		return nil, tb.Errorf("the primary key of an HBase table must be its row key, %q", h.rowKey.Name)
	}
	// A valid name has nothing that the output would interpolate.
	name := tb.required("table-name")
	if _, err := hbase.ParseTableName(name.Value); err != nil {
		tb.reject(name, "is not valid: %v", err)
	}
	tb.address = "HBase table " + strings.TrimPrefix(name.Value, "default:")
	h.head.set("table", name.Value)
	if literal, found := tb.take("null-string-literal"); found {
		h.head.set("null_string_literal", literal.Value)
	}
	tb.choice("dynamic.table", "false") // Alibaba's connector reads a family's two fields as a qualifier and a value
	return h, tb.err
}

func (tb *table) checkCell(column flinksql.Column) {
	typ, err := codec.ParseType(spellType(column.Type))
	switch {
	case err != nil:
		tb.fail(column.Errorf("column %q: %v", column.Name, err))
	case column.Name == "*":
		tb.fail(column.Errorf("a qualifier named * is not supported: here it stands for every qualifier"))
	case tb.legacy && (typ.Kind == codec.Date || typ.Kind == codec.Time):
		tb.fail(column.Errorf("column %q: before Flink 1.11 a %s cell held 8 bytes of epoch milliseconds; declare it BIGINT or TIMESTAMP(3)", column.Name, typ))
	}
}

var secretKey = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|jaas|[._-](pwd|key)$`)

func (t *translator) hbaseConnection(tb *table) *block {
	b := newBlock()
	// Flink applies properties last, so they beat the options.
	if quorum, found := tb.take("properties.hbase.zookeeper.quorum", "zookeeper.quorum"); found {
		b.set("zookeeper_quorum", quorum.Value)
	} else {
		b.set("hbase_site", variable("HBASE_SITE")).note("The table names no ZooKeeper quorum, so Flink read it from hbase-site.xml.")
		t.variables["HBASE_SITE"] = "the path of the cluster's hbase-site.xml"
	}
	if parent, found := tb.take("properties.zookeeper.znode.parent", "zookeeper.znode.parent"); found {
		b.set("znode_parent", parent.Value)
	}
	keys, taken := tb.takeAll("properties.")
	properties, anySet, kerberized := newBlock(), false, false
	for _, key := range keys {
		name, text := strings.TrimPrefix(key, "properties."), taken[key].Value
		if secretKey.MatchString(name) {
			b.note("The property " + name + " is left out, since it may be a secret. If it is needed, put it in hbase_site.")
			continue
		}
		properties.set(name, text)
		anySet = true
		kerberized = kerberized || name == "hbase.security.authentication" && strings.EqualFold(text, "kerberos")
	}
	if anySet {
		b.set("properties", properties)
	}
	t.login(b, kerberized)
	return b
}

func keyBlock(typ dataType) *block {
	if typ.is(codec.String) {
		return inline()
	}
	return inline().set("type", typ.stored().String())
}

// cellType spells the type of a column that checkCell has passed.
func cellType(column flinksql.Column) string {
	typ, _ := scalarType(column.Type)
	return typ.stored().String()
}

// schema adds the row key and the qualifiers that wanted picks, for rows shaped as Flink's are.
func (h *hbaseTable) schema(key *block, wanted func(family, qualifier string) bool) (b *block, empty bool) {
	families := newBlock()
	for _, family := range h.families {
		qualifiers := newBlock()
		for _, qualifier := range family.Type.Fields {
			if wanted(family.Name, qualifier.Name) {
				qualifiers.set(qualifier.Name, cellType(qualifier))
			}
		}
		if qualifiers.Content != nil {
			families.set(family.Name, qualifiers)
		}
	}
	return h.head.set("row_key", key).set("shape", "nested").set("families", families), families.Content == nil
}

// keyField returns the row_key block for rows that hold the key under its own name.
func (h *hbaseTable) keyField() *block {
	key := storedAt(h.rowKey, codec.Path{h.rowKey.Name})
	return key.source(keyBlock(key.typ))
}
