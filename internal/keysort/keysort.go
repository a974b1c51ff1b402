// Package keysort sorts row keys and groups the equal ones.
package keysort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// Groups is items in key order. Items with equal keys form a group, and keep their order within it.
type Groups struct {
	Items []int32
	Ends  []int32 // group g ends before Items[Ends[g]]
}

// Len counts the groups.
func (g Groups) Len() int { return len(g.Ends) }

// At returns the items of one group.
func (g Groups) At(group int) []int32 {
	if group == 0 {
		return g.Items[:g.Ends[0]]
	}
	return g.Items[g.Ends[group-1]:g.Ends[group]]
}

// An entry holds the first 8 bytes in which keys can differ, so that most comparisons touch no other memory.
type entry struct {
	head   uint64
	item   int32
	length int32 // after the prefix that all keys share
}

// Sort groups items, which must be ascending and which it reorders in place.
func Sort(items []int32, key func(item int32) []byte) Groups {
	if len(items) == 0 {
		return Groups{}
	}
	shared := key(items[0])
	for _, item := range items {
		for k := key(item); !bytes.HasPrefix(k, shared); {
			shared = shared[:min(len(shared)-1, len(k))]
		}
	}
	entries := make([]entry, len(items))
	for i, item := range items {
		var head [8]byte
		rest := key(item)[len(shared):]
		copy(head[:], rest)
		entries[i] = entry{binary.BigEndian.Uint64(head[:]), item, int32(len(rest))}
	}
	compare := func(a, b entry) int {
		switch {
		case a.head != b.head:
			return cmp.Compare(a.head, b.head)
		case a.length <= 8 || b.length <= 8:
			return int(a.length - b.length)
		}
		return bytes.Compare(key(a.item), key(b.item))
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if order := compare(a, b); order != 0 {
			return order
		}
		return int(a.item - b.item)
	})
	groups := Groups{Items: items, Ends: make([]int32, 0, len(items))}
	for i, e := range entries {
		items[i] = e.item
		if i+1 == len(entries) || compare(e, entries[i+1]) != 0 {
			groups.Ends = append(groups.Ends, int32(i+1))
		}
	}
	return groups
}
