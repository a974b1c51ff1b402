// Package sitexml reads Hadoop's XML configuration files, such as hbase-site.xml.
package sitexml

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
)

// The limits cover one Load with all its includes.
const (
	maxBytes = 8 << 20
	maxFiles = 64
	maxDepth = 32
)

// A Site holds the keys of one cluster's files. The zero value is empty.
type Site struct {
	entries map[string]entry
}

type entry struct {
	value string
	final bool
}

// Load reads the core-site.xml beside path, if there is one, and then path. A later value replaces an earlier one
// unless that was marked final.
func Load(path string) (Site, error) {
	l := loader{entries: map[string]entry{}}
	core := filepath.Join(filepath.Dir(path), "core-site.xml")
	if !missing(core) {
		if err := l.file(core); err != nil {
			return Site{}, err
		}
	}
	if err := l.file(path); err != nil {
		return Site{}, err
	}
	return Site{entries: l.entries}, nil
}

// Has says whether the files give key a value.
func (s Site) Has(key string) bool {
	return s.entries[key].value != ""
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

type loader struct {
	entries      map[string]entry
	files, bytes int
}

func (l *loader) file(path string) error {
	if l.files++; l.files > maxFiles {
		return fmt.Errorf("more than %d files are included: look for a file that includes itself", maxFiles)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(maxBytes-l.bytes+1)))
	if err != nil {
		return err
	}
	if l.bytes += len(data); l.bytes > maxBytes {
		return fmt.Errorf("%s: the site files hold more than %d MiB", path, maxBytes>>20)
	}
	if err := l.document(data, filepath.Dir(path)); err != nil {
		if l.files > maxFiles {
			return err
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (l *loader) document(data []byte, dir string) error {
	d := xml.NewDecoder(bytes.NewReader(data))
	d.CharsetReader = decodeCharset
	seen := false
	for {
		token, err := d.Token()
		switch {
		case errors.Is(err, io.EOF) && seen:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("no <configuration> element")
		case err != nil:
			return hideText(err)
		}
		start, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		// An included file may hold bare properties.
		if name := start.Name.Local; name != "configuration" && name != "property" {
			return fmt.Errorf("the top element is <%s>, not <configuration>", name)
		}
		seen = true
		if err := l.element(d, start, dir, 0); err != nil {
			return hideText(err)
		}
	}
}

func decodeCharset(name string, r io.Reader) (io.Reader, error) {
	if strings.EqualFold(name, "utf8") {
		return r, nil
	}
	enc, err := ianaindex.IANA.Encoding(name)
	if err != nil || enc == nil {
		return nil, errors.New("save the file as UTF-8")
	}
	return enc.NewDecoder().Reader(r), nil
}

// hideText drops the text that encoding/xml quotes after a stray ampersand, since it may be part of a password.
func hideText(err error) error {
	var syntax *xml.SyntaxError
	if errors.As(err, &syntax) && strings.HasPrefix(syntax.Msg, "invalid character entity") {
		return fmt.Errorf("line %d: unknown entity; write a literal & as &amp;", syntax.Line)
	}
	return err
}

func (l *loader) element(d *xml.Decoder, start xml.StartElement, dir string, depth int) error {
	switch start.Name.Local {
	case "property":
		return l.property(d, start)
	case "include":
		return l.include(d, start, dir, depth)
	case "configuration", "fallback":
		return children(d, depth, func(child xml.StartElement) error { return l.element(d, child, dir, depth+1) })
	}
	return d.Skip()
}

// children calls visit for each child of the open element. visit must consume the child.
func children(d *xml.Decoder, depth int, visit func(xml.StartElement) error) error {
	if depth >= maxDepth {
		return fmt.Errorf("elements nest more than %d deep", maxDepth)
	}
	for {
		token, err := d.Token()
		if err != nil {
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			if err := visit(t); err != nil {
				return err
			}
		case xml.EndElement:
			return nil
		}
	}
}

func (l *loader) property(d *xml.Decoder, start xml.StartElement) error {
	var p struct {
		Name      string `xml:"name"`
		Value     string `xml:"value"`
		Final     string `xml:"final"`
		NameAttr  string `xml:"name,attr"`
		ValueAttr string `xml:"value,attr"`
		FinalAttr string `xml:"final,attr"`
	}
	if err := d.DecodeElement(&p, &start); err != nil {
		return err
	}
	name := strings.TrimSpace(cmp.Or(p.Name, p.NameAttr))
	e := l.entries[name]
	if name == "" || e.final {
		return nil
	}
	// As in Hadoop, an empty value leaves the earlier one in place.
	e.value = cmp.Or(strings.TrimSpace(cmp.Or(p.Value, p.ValueAttr)), e.value)
	e.final = strings.EqualFold(strings.TrimSpace(cmp.Or(p.Final, p.FinalAttr)), "true")
	l.entries[name] = e
	return nil
}

// include follows an XInclude of a whole local file.
func (l *loader) include(d *xml.Decoder, start xml.StartElement, dir string, depth int) error {
	var href string
	for _, a := range start.Attr {
		switch a.Name.Local {
		case "href":
			href = a.Value
		case "xpointer":
			return errors.New("an XInclude with xpointer is not supported: include the whole file")
		}
	}
	path := strings.TrimPrefix(strings.TrimPrefix(href, "file://"), "file:")
	if path == "" || strings.Contains(path, "://") {
		return errors.New("an XInclude must name a local file in href")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if !missing(path) {
		if err := l.file(path); err != nil {
			return err
		}
		return d.Skip()
	}
	hasFallback := false
	err := children(d, depth, func(child xml.StartElement) error {
		hasFallback = hasFallback || child.Name.Local == "fallback"
		return l.element(d, child, dir, depth+1)
	})
	if err == nil && !hasFallback {
		return fmt.Errorf("the included file %s does not exist", path)
	}
	return err
}
