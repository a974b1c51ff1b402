package kerberos

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/types"
)

// keyBytes has the supported encryption types. RC4 and DES are broken, and their GSS tokens have another format.
var keyBytes = map[int32]int{
	etypeID.AES256_CTS_HMAC_SHA1_96:    32,
	etypeID.AES256_CTS_HMAC_SHA384_192: 32,
	etypeID.AES128_CTS_HMAC_SHA1_96:    16,
	etypeID.AES128_CTS_HMAC_SHA256_128: 16,
}

// preferredTypes orders keyBytes for the KDC.
var preferredTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192,
	etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA256_128,
}

const confounderBytes = aes.BlockSize

var (
	errIntegrity = errors.New("the integrity check failed")
	zeroIV       [aes.BlockSize]byte
)

// A usageKey is a key as derived for one key usage (RFC 3962, RFC 8009). It is not safe for concurrent use.
type usageKey struct {
	block               cipher.Block
	integrity, checksum hash.Hash
	checksumType        int32
	macBytes            int
	macsCiphertext      bool // RFC 8009 authenticates the ciphertext, RFC 3962 the plaintext
	sum                 []byte
}

func deriveKey(key types.EncryptionKey, usage uint32) (*usageKey, error) {
	if size, ok := keyBytes[key.KeyType]; !ok || size != len(key.KeyValue) {
		return nil, fmt.Errorf("unsupported cipher %s: give the principals AES keys", cipherName(key.KeyType))
	}
	kind, err := crypto.GetEtype(key.KeyType)
	if err != nil {
		return nil, err
	}
	var derived [3][]byte
	for i, purpose := range []byte{0xAA, 0x55, 0x99} { // encryption, integrity, checksum
		if derived[i], err = kind.DeriveKey(key.KeyValue, append(binary.BigEndian.AppendUint32(nil, usage), purpose)); err != nil {
			return nil, err
		}
	}
	block, err := aes.NewCipher(derived[0])
	if err != nil {
		return nil, err
	}
	return &usageKey{
		block:          block,
		integrity:      hmac.New(kind.GetHashFunc(), derived[1]),
		checksum:       hmac.New(kind.GetHashFunc(), derived[2]),
		checksumType:   kind.GetHashID(),
		macBytes:       kind.GetHMACBitLength() / 8,
		macsCiphertext: key.KeyType >= etypeID.AES128_CTS_HMAC_SHA256_128,
	}, nil
}

func cipherName(keyType int32) string {
	switch keyType {
	case etypeID.RC4_HMAC:
		return "rc4-hmac"
	case etypeID.DES3_CBC_SHA1_KD:
		return "des3-cbc-sha1"
	case etypeID.DES_CBC_CRC, etypeID.DES_CBC_MD5:
		return "des"
	case etypeID.CAMELLIA128_CTS_CMAC, etypeID.CAMELLIA256_CTS_CMAC:
		return "camellia"
	}
	return fmt.Sprintf("number %d", keyType)
}

// mac's result lasts until the next use of k.
func (k *usageKey) mac(h hash.Hash, first, second []byte) []byte {
	h.Reset()
	h.Write(first)
	h.Write(second)
	k.sum = h.Sum(k.sum[:0])
	return k.sum[:k.macBytes]
}

// seal appends the encryption of message followed by trailer.
func (k *usageKey) seal(dst, message, trailer []byte) []byte {
	start := len(dst)
	dst = append(append(append(dst, zeroIV[:]...), message...), trailer...)
	body := dst[start:]
	rand.Read(body[:confounderBytes])
	if k.macsCiphertext {
		k.encryptCTS(body)
		return append(dst, k.mac(k.integrity, zeroIV[:], body)...)
	}
	mac := k.mac(k.integrity, body, nil)
	k.encryptCTS(body)
	return append(dst, mac...)
}

// open decrypts in place.
func (k *usageKey) open(sealed []byte) ([]byte, error) {
	size := len(sealed) - k.macBytes
	if size < confounderBytes {
		return nil, errIntegrity
	}
	body, mac := sealed[:size], sealed[size:]
	if k.macsCiphertext && !hmac.Equal(mac, k.mac(k.integrity, zeroIV[:], body)) {
		return nil, errIntegrity
	}
	k.decryptCTS(body)
	if !k.macsCiphertext && !hmac.Equal(mac, k.mac(k.integrity, body, nil)) {
		return nil, errIntegrity
	}
	return body[confounderBytes:], nil
}

// splitCTS splits off the last block, which holds 1 to 16 bytes, and also returns the whole block before it.
func splitCTS(data []byte) (whole, previous, last []byte) {
	at := (len(data) - 1) / aes.BlockSize * aes.BlockSize
	return data[:at], data[at-aes.BlockSize : at], data[at:]
}

// encryptCTS is CBC with ciphertext stealing, in place: the last two blocks swap, and the final one is cut to length.
func (k *usageKey) encryptCTS(data []byte) {
	if len(data) == aes.BlockSize {
		k.block.Encrypt(data, data)
		return
	}
	whole, previous, last := splitCTS(data)
	cipher.NewCBCEncrypter(k.block, zeroIV[:]).CryptBlocks(whole, whole)
	for i, plain := range last {
		last[i], previous[i] = previous[i], previous[i]^plain
	}
	k.block.Encrypt(previous, previous)
}

func (k *usageKey) decryptCTS(data []byte) {
	if len(data) == aes.BlockSize {
		k.block.Decrypt(data, data)
		return
	}
	whole, previous, last := splitCTS(data)
	k.block.Decrypt(previous, previous)
	subtle.XORBytes(last, last, previous)
	subtle.XORBytes(previous, previous, last)
	cipher.NewCBCDecrypter(k.block, zeroIV[:]).CryptBlocks(whole, whole)
}

// encrypt and decrypt serve Kerberos's own messages, where a key is used once.
func encrypt(key types.EncryptionKey, usage uint32, message []byte) (types.EncryptedData, error) {
	k, err := deriveKey(key, usage)
	if err != nil {
		return types.EncryptedData{}, err
	}
	return types.EncryptedData{EType: key.KeyType, Cipher: k.seal(nil, message, nil)}, nil
}

func decrypt(key types.EncryptionKey, usage uint32, data types.EncryptedData) ([]byte, error) {
	k, err := deriveKey(key, usage)
	if err != nil {
		return nil, err
	}
	return k.open(append([]byte(nil), data.Cipher...))
}
