package testbed

import (
	"fmt"
	"path/filepath"
	"slices"
)

// A jvm describes how to launch Java programs that work in one folder.
type jvm struct {
	dir       string
	classPath string
	flags     []string
	// launcher is a class, with its arguments, that runs the main class.
	launcher []string
	// fullSpeed trades a quick start for the best steady speed.
	fullSpeed bool
}

func (j jvm) command(name string, heapMB int, mainAndArgs ...string) command {
	args := []string{
		"java", fmt.Sprintf("-Xmx%dm", heapMB), "-XX:-UsePerfData",
		"-cp", j.dir + ":" + j.classPath,
		"-Djava.io.tmpdir=" + j.dir,
		"-Djava.net.preferIPv4Stack=true",
		"-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
		"-Dzookeeper.sasl.client=false",
		"--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
	}
	// Hadoop, HBase and Flink reach into these by reflection.
	for _, pkg := range []string{
		"java.io", "java.lang", "java.lang.reflect", "java.net", "java.nio", "java.time", "java.util",
		"java.util.concurrent", "java.util.concurrent.atomic", "jdk.internal.misc", "jdk.internal.ref",
		"sun.net.dns", "sun.net.util", "sun.nio.ch",
	} {
		args = append(args, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED")
	}
	if j.fullSpeed {
		args = append(args, "-XX:+UseParallelGC")
	} else {
		args = append(args, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
			"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
	}
	return command{name: name, dir: j.dir, args: slices.Concat(args, j.flags, j.launcher, mainAndArgs)}
}

func (j jvm) path(name string) string { return filepath.Join(j.dir, name) }

// log4j is a log4j.properties that sends level and above to standard error.
func log4j(level string) string {
	return "log4j.rootLogger=" + level + `,err
log4j.appender.err=org.apache.log4j.ConsoleAppender
log4j.appender.err.target=System.err
log4j.appender.err.layout=org.apache.log4j.PatternLayout
log4j.appender.err.layout.ConversionPattern=%d %p %c{1}: %m%n
`
}
