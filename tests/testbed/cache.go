package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

func cachePath(name string) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "connect", "testbed", name)
	return path, os.MkdirAll(filepath.Dir(path), 0o755)
}

// lockFile locks a file in the cache until it is closed or this process ends.
func lockFile(name string, flags int) (*os.File, error) {
	path, err := cachePath(name + ".lock")
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// cached returns the folder that fill makes from recipe. Among all processes,
// one fills it and the others wait; a half-filled folder is never returned.
func cached(name, recipe string, fill func(dir string) error) (string, error) {
	name = fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(recipe)))
	dir, err := cachePath(name)
	if err != nil {
		return "", err
	}
	lock, err := lockFile(name, 0)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}
