package gossip

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"

	"github.com/consul-init/consul-init/keyring"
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

// sealOverhead is the version, the nonce and the tag.
const sealOverhead = 1 + 12 + 16

func seal(key keyring.Key, plain, header []byte) []byte {
	return newCipher(key).Seal(append(bytes.Clone(header), encryptionVersion), nil, plain, header)
}

// unseal also returns the key that fits, which is nil if none does.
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
