// Package security tests logins, rights, TLS and the peer secret on real
// processes, all on loopback.
package security
