package plan

import (
	"slices"

	"gdrstack/pipeline/internal/spec"
)

// A memo caches results for cells. A result is reused for every cell that has the
// same values on the axes that were read to compute it. On the other axes, the
// cells must only agree on whether the axis is absent, or the kernel still unknown.
type memo[T any] struct {
	tables []*memoTable[T]
}

// A memoTable holds the results that read one set of axes.
type memoTable[T any] struct {
	read  spec.AxisSet
	known map[coords]*T
	// Cells come in order, so most lookups repeat the one before.
	lastKey coords
	last    *T
}

// anyValue stands in a key for a value that was not read.
var anyValue = &value{}

func (t *memoTable[T]) key(cell *coords) (key coords) {
	for axis, v := range cell {
		if v != nil && !v.unknown && !t.read.Has(spec.Axis(axis)) {
			v = anyValue
		}
		key[axis] = v
	}
	return key
}

func (m *memo[T]) get(cell *coords) *T {
	for _, table := range m.tables {
		if key := table.key(cell); key != table.lastKey {
			table.lastKey, table.last = key, table.known[key]
		}
		if table.last != nil {
			return table.last
		}
	}
	return nil
}

func (m *memo[T]) put(cell *coords, read spec.AxisSet, result *T) {
	i := slices.IndexFunc(m.tables, func(table *memoTable[T]) bool { return table.read == read })
	if i < 0 {
		i, m.tables = len(m.tables), append(m.tables, &memoTable[T]{read: read, known: map[coords]*T{}})
	}
	table := m.tables[i]
	table.lastKey, table.last = table.key(cell), result
	table.known[table.lastKey] = result
}
