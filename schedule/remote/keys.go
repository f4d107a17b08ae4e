package remote

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/troika/troika/internal/io/atomicfile"
)

// Messages are sealed from end to end, since an existing NATS server may have other
// users and no TLS. A machine's hello is an HPKE message (RFC 9180) to the coordinator's
// key, bound to the secret. So only a machine with the secret can make one, and only the
// coordinator can open it. The answer is a random salt, which makes a replayed hello
// useless. Both sides then derive a subject and a key for each direction.

const (
	secretSize = 20
	keySize    = 32 // of X25519 and AES-256 alike
	saltSize   = 16
)

var kem = hpke.DHKEM(ecdh.X25519())

// identity is a coordinator's secret and private key.
type identity struct {
	secret []byte
	key    hpke.PrivateKey
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}

// loadIdentity reads an identity from a file, or makes one and keeps it there. With
// no path it makes one.
func loadIdentity(path string) (identity, error) {
	secret, seed := randomBytes(secretSize), randomBytes(keySize)
	if path != "" {
		text, err := keepPrivately(path, formatKeys(secret, seed))
		if err != nil {
			return identity{}, fmt.Errorf("key file %s: %w", path, err)
		}
		var ok bool
		if secret, seed, ok = parseKeys(text); !ok {
			return identity{}, fmt.Errorf("%s is not a key file, or is damaged; name a file that does not exist, to get a new key", path)
		}
	}
	key, err := kem.DeriveKeyPair(seed)
	return identity{secret, key}, err
}

// keepPrivately returns the text of a file that only its owner may use. If the file
// is absent or empty, it first writes fresh there.
func keepPrivately(path, fresh string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", atomicfile.ErrNotRegular
	case info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows":
		return "", errors.New("other users have access to it; run chmod 600 on it")
	case info.Size() > 0:
		return readSmallFile(path)
	}
	return fresh, atomicfile.WriteFile(path, []byte(fresh+"\n"), atomicfile.Options{Perm: 0o600, Sync: true})
}

// derive returns bytes that all who have the URL agree on, and that reveal nothing of it.
func (inv invitation) derive(purpose string) []byte {
	data, err := hkdf.Key(sha256.New, inv.secret, inv.key, "troika "+purpose, keySize)
	if err != nil {
		panic(err) // only for other sizes
	}
	return data
}

func subject(id []byte) string { return "troika." + keyText.EncodeToString(id[:15]) }

// helloSubject is where the coordinator hears of machines.
func (inv invitation) helloSubject() string { return subject(inv.derive("subject")) }

// exporter is the secret that a hello leaves the two sides with.
type exporter interface {
	Export(context string, length int) ([]byte, error)
}

func (inv invitation) newHello() (hello []byte, shared exporter, err error) {
	key, err := kem.NewPublicKey(inv.key)
	if err != nil {
		return nil, nil, err
	}
	encapsulated, sender, err := hpke.NewSender(key, hpke.HKDFSHA256(), hpke.AES256GCM(), inv.secret)
	if err != nil {
		return nil, nil, err
	}
	proof, err := sender.Seal(nil, nil)
	return slices.Concat(encapsulated, proof), sender, err
}

func (id identity) openHello(hello []byte) (exporter, error) {
	if len(hello) < keySize {
		return nil, errors.New("it is too short")
	}
	recipient, err := hpke.NewRecipient(hello[:keySize], id.key, hpke.HKDFSHA256(), hpke.AES256GCM(), id.secret)
	if err == nil {
		_, err = recipient.Open(nil, hello[keySize:])
	}
	return recipient, err
}

// direction is one way along a link.
type direction struct {
	subject string
	cipher  cipher.AEAD
}

// The names of the two directions.
const toCoordinator, toMachine = "to coordinator", "to machine"

func newDirection(shared exporter, salt []byte, name string) (direction, error) {
	material, err := shared.Export(name+string(salt), 2*keySize)
	if err != nil {
		return direction{}, err
	}
	block, err := aes.NewCipher(material[:keySize])
	if err != nil {
		return direction{}, err
	}
	gcm, err := cipher.NewGCM(block)
	return direction{subject(material[keySize:]), gcm}, err
}
