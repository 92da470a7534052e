package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// saveProfile records a node's CPU profile for d, in a new file under dir.
func saveProfile(dir string, p process, d time.Duration) error {
	response, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", p.http, max(d/time.Second, 1)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("profile: %s", response.Status)
	}
	f, err := os.CreateTemp(dir, p.name+"-*.pprof")
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(f, response.Body)
	return err
}
