// Package changelog registers the changelog processor, which turns change-data messages into plain rows with an
// operation.
//
// A scanner finds the members of a message without copying them. A format reads them into an event, and a worker
// turns the event's changes into rows.
package changelog
