package file

import (
	"context"
	"io/fs"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
)

const (
	fieldPaths  = "paths"
	fieldDelete = "delete_on_finish"
)

func pathsField() *service.ConfigField {
	return service.NewStringListField(fieldPaths).
		Description("The files. Patterns such as `*` and `**` are expanded at the start, and it is an error if they match nothing.")
}

func deleteField() *service.ConfigField {
	return service.NewBoolField(fieldDelete).Default(false).Advanced().
		Description("Deletes each file once all its messages are acknowledged.")
}

// readPaths reads the pathsField and the deleteField. scan calls done once the file's messages have all been answered.
func readPaths(f *fields.Reader, disk *service.FS, scan func(name string, file fs.File, done service.AckFunc) (scanner, error)) files {
	patterns := f.Strings(fieldPaths)
	names, err := service.Globs(disk, patterns...)
	f.Check([]string{fieldPaths}, err)
	if len(names) == 0 {
		f.Failf([]string{fieldPaths}, "no file matches %q", patterns)
	}
	found := files{names: names, finite: true, open: disk.Open}
	for _, name := range names {
		if info, err := disk.Stat(name); err == nil && !info.Mode().IsRegular() {
			found.finite = false
		}
	}
	deletes := f.Bool(fieldDelete)
	found.scan = func(name string, file fs.File) (scanner, error) {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		messages, err := scan(name, file, func(_ context.Context, nack error) error {
			if nack != nil || !deletes {
				return nil
			}
			return disk.Remove(name)
		})
		return labelled{messages, name, info.ModTime().Unix(), info.ModTime().UTC().Format(time.RFC3339)}, err
	}
	return found
}

// labelled gives each message its file's metadata. The values are boxed once.
type labelled struct {
	scanner
	path, modifiedUnix, modified any
}

func (l labelled) NextBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	batch, ack, err := l.scanner.NextBatch(ctx)
	for _, msg := range batch {
		msg.MetaSetMut("path", l.path)
		msg.MetaSetMut("mod_time_unix", l.modifiedUnix)
		msg.MetaSetMut("mod_time", l.modified)
	}
	return batch, ack, err
}
