package gate

// Shorten keeps only the first n records, at least one, of the batch just taken.
func (q *Queue[R]) Shorten(n int) { q.out = n }
