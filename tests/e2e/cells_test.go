//go:build integration

package e2e

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// cells maps "row family:qualifier" to the newest value.
type cells map[string]string

// The expected bytes are built here from Flink's rules, without the codec.

func i32(n int) string   { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
func i64(n int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }

// cents is a DECIMAL of scale 2: the scale, then the shortest two's complement.
func cents(n int64) string {
	digits := i64(n)
	for len(digits) > 1 && (digits[0] == 0 && digits[1] < 0x80 || digits[0] == 0xff && digits[1] >= 0x80) {
		digits = digits[1:]
	}
	return i32(2) + digits
}

func millis(text string) int64 {
	t, err := time.Parse(time.DateTime, text)
	if err != nil {
		panic(err)
	}
	return t.UnixMilli()
}

// salt is Flink's SUBSTRING(MD5(key), 1, digits).
func salt(key string, digits int) string { return fmt.Sprintf("%x", md5.Sum([]byte(key)))[:digits] }

func (s *scene) create(table string, families []string, splits ...string) {
	s.Helper()
	s.must(hbase.Witness.Create(s.ctx, table, families, splits...))
}

func (s *scene) put(content cells) { s.putAt(s.name, 0, content) }

// putAt takes 0 for the server's stamp.
func (s *scene) putAt(table string, stamp int64, content cells) {
	s.Helper()
	var list []testbed.Cell
	for _, address := range slices.Sorted(maps.Keys(content)) {
		space := strings.LastIndexByte(address, ' ')
		family, qualifier, _ := strings.Cut(address[space+1:], ":")
		list = append(list, testbed.Cell{Row: address[:space], Family: family, Qualifier: qualifier, Value: content[address], Stamp: stamp})
	}
	s.must(hbase.Witness.Put(s.ctx, table, list...))
}

func (s *scene) dump(table string) []testbed.Cell {
	s.Helper()
	list, err := hbase.Witness.Dump(s.ctx, table)
	s.must(err)
	return list
}

// cellsOf reads a table, apart from the position cells of totals.
func (s *scene) cellsOf(table string) cells {
	s.Helper()
	found := cells{}
	for _, c := range s.dump(table) {
		if c.Qualifier != "position" {
			found[c.Row+" "+c.Family+":"+c.Qualifier] = c.Value
		}
	}
	return found
}

func (s *scene) requireCells(want cells) {
	s.Helper()
	s.requireTable(s.name, want)
}

func (s *scene) requireTable(table string, want cells) {
	s.Helper()
	got := s.cellsOf(table)
	var wrong []string
	for address, value := range want {
		if stored, found := got[address]; !found || stored != value {
			wrong = append(wrong, fmt.Sprintf("%q: want %.60q, got %.60q (found: %t)", address, value, stored, found))
		}
	}
	for address, stored := range got {
		if _, wanted := want[address]; !wanted {
			wrong = append(wrong, fmt.Sprintf("%q: want none, got %.60q", address, stored))
		}
	}
	slices.Sort(wrong)
	require.Zero(s, len(wrong), "cells of %s differ:\n%s", table, strings.Join(wrong[:min(len(wrong), 20)], "\n"))
}

func (s *scene) awaitCells(want cells) {
	s.Helper()
	s.await(fmt.Sprintf("cells %q", want), func() bool { return maps.Equal(want, s.cellsOf(s.name)) })
}
