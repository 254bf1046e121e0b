package gossip

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"

	"github.com/consul-init/consul-init/keyring"
)

// An encrypted message is a version byte, a nonce of 12 bytes, the AES-GCM ciphertext, and a tag of 16 bytes.
const (
	encryptionVersion = 1
	sealOverhead      = 1 + 12 + 16
)

func newCipher(key keyring.Key) cipher.AEAD {
	block, err := aes.NewCipher(key.Bytes())
	if err != nil {
		panic(err) // a Key has a size that AES takes
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		panic(err) // the block is AES
	}
	return aead
}

// seal encrypts plain. header goes in front of the result, authenticated but not encrypted.
func seal(key keyring.Key, plain, header []byte) []byte {
	prefix := append(bytes.Clone(header), encryptionVersion)
	return newCipher(key).Seal(prefix, nil, plain, header)
}

// unseal decrypts with the first of keys that fits, and returns that key too. Both are nil if none does.
func unseal(keys []keyring.Key, sealed, header []byte) ([]byte, *keyring.Key) {
	if len(sealed) == 0 || sealed[0] != encryptionVersion {
		return nil, nil
	}
	for _, key := range keys {
		if plain, err := newCipher(key).Open(nil, nil, sealed[1:], header); err == nil {
			return plain, &key
		}
	}
	return nil, nil
}
