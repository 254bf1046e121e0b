package dnswait

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestReadConfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resolv.conf")
	if got := readConfig(path).Nameservers; !slices.Equal(got, []string{"127.0.0.1:53", "[::1]:53"}) {
		t.Errorf("without a file the nameservers are %v", got)
	}
	text := "nameserver junk\r\nnameserver fd00::1\nnameserver 10.0.0.2\nnameserver 10.0.0.3\nnameserver 10.0.0.4\nsearch a.example. . b\noptions ndots:0 timeout:2\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config := readConfig(path)
	if !slices.Equal(config.Nameservers, []string{"[fd00::1]:53", "10.0.0.2:53", "10.0.0.3:53"}) || config.Timeout != 2*time.Second {
		t.Errorf("got %+v", config)
	}
	if got := config.candidates("X"); !slices.Equal(got, []string{"x.", "x.a.example.", "x.b."}) {
		t.Errorf("the candidates are %v", got)
	}
}
