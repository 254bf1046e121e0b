//go:build containers

package node

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: %s}}]
users: [{name: test, user: {token: %s}}]
`

// installCredentials makes the API server's key, and one administrator that all its clients share.
// It returns that administrator's kubeconfig.
func installCredentials(t *testing.T, box *sandbox.Sandbox) []byte {
	t.Helper()
	certificate, key := selfSigned(t)
	token := rand.Text()
	kubeconfig := fmt.Appendf(nil, kubeconfigFormat, base64.StdEncoding.EncodeToString(certificate), token)
	for name, content := range map[string][]byte{
		"apiserver.crt": certificate,
		"apiserver.key": key,
		"tokens.csv":    []byte(token + ",admin,admin,system:masters\n"),
		"kubeconfig":    kubeconfig,
	} {
		box.Write(t, "/run/etc/"+name, bytes.NewReader(content))
	}
	return kubeconfig
}

func selfSigned(t *testing.T) (certificatePEM, keyPEM []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "kube-apiserver"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	keyBytes, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyBytes})
}
