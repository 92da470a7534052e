// Package observe tests the metrics, health checks and logs of real processes.
package observe
