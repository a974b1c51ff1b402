package testbed

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed java
var javaSources embed.FS

// A jarSet is what one kind of JVM has on its class path.
type jarSet struct {
	name      string
	artifacts []string          // group:artifact:version
	main      string            // optional: a class of ours, in java/
	resources map[string]string // files to put beside that class
}

// classPath fetches and compiles the set on first use.
func (b *Bed) classPath(ctx context.Context, set jarSet) (string, error) {
	if err := errors.Join(need("java", "a JDK 17"), need("javac", "a JDK 17"), need("mvn", "Maven")); err != nil {
		return "", err
	}
	pom := set.pom()
	dir, err := cached(set.name, pom, func(dir string) error { return b.fetch(ctx, set.name, pom, dir) })
	if err != nil {
		return "", err
	}
	jars := filepath.Join(dir, "lib", "*")
	if set.main == "" {
		return jars, nil
	}
	file := set.main + ".java"
	source, err := javaSources.ReadFile("java/" + file)
	if err != nil {
		return "", err
	}
	classes, err := cached(set.main, fmt.Sprint(pom, string(source), set.resources), func(dir string) error {
		if err := errors.Join(writeFiles(dir, set.resources), writeFiles(dir, map[string]string{file: string(source)})); err != nil {
			return err
		}
		_, err := b.run(ctx, command{name: "javac", dir: dir,
			args: []string{"javac", "-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-cp", jars, "-d", ".", file}})
		return err
	})
	return classes + ":" + jars, err
}

func (set jarSet) pom() string {
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>testbed</groupId><artifactId>jars</artifactId><version>1</version><dependencies>\n")
	for _, artifact := range set.artifacts {
		id := strings.Split(artifact, ":")
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n", id[0], id[1], id[2])
	}
	pom.WriteString("</dependencies></project>\n")
	return pom.String()
}

func (b *Bed) fetch(ctx context.Context, name, pom, dir string) error {
	if err := writeFiles(dir, map[string]string{"pom.xml": pom}); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Fetching the jars of %s with Maven. This happens once.\n", name)
	maven, err := b.start(command{name: "maven", dir: dir,
		args: []string{"mvn", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib"}})
	if err != nil {
		return err
	}
	for {
		select {
		case <-maven.Done():
			return maven.Succeed(ctx)
		case <-ctx.Done():
			maven.Kill()
			return ctx.Err()
		case <-time.After(5 * time.Second):
			fmt.Fprintf(os.Stderr, "  %s: %d files downloaded\n", name, strings.Count(maven.Log(), "Downloaded from"))
		}
	}
}

func need(program, product string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s is not on the PATH: install %s", program, product)
	}
	return nil
}
