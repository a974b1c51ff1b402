// Package secure runs the binary against real servers under Kerberos, TLS and access control. The tests need the build
// tag integration. With TESTBED_KDC=mit they use the machine's MIT Kerberos instead of Apache Kerby.
package secure
