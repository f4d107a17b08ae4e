package remote

import (
	"cmp"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
)

const (
	// urlVariable holds the URL, or the name of its file, when Join is given none.
	urlVariable = "TROIKA_JOIN"
	// embeddedScheme starts the URL of a coordinator's own server.
	embeddedScheme = "troika://"
	// maxFile bounds what is read from a file of a URL or of keys.
	maxFile = 64 << 10
)

// keyText writes keys with no character that a shell or a double click would split at.
var keyText = base32.StdEncoding.WithPadding(base32.NoPadding)

// invitation is what a join URL holds: SERVER/SECRET.KEY.
type invitation struct {
	server string
	secret []byte
	key    []byte // the coordinator's public key
}

func (inv invitation) url() string { return inv.server + "/" + formatKeys(inv.secret, inv.key) }

// embedded returns the host and port of the server, if it is the coordinator's own.
func (inv invitation) embedded() (address string, ok bool) {
	return strings.CutPrefix(inv.server, embeddedScheme)
}

func formatKeys(secret, key []byte) string {
	return keyText.EncodeToString(secret) + "." + keyText.EncodeToString(key)
}

func parseKeys(text string) (secret, key []byte, ok bool) {
	first, second, _ := strings.Cut(text, ".")
	secret, _ = keyText.DecodeString(first)
	key, _ = keyText.DecodeString(second)
	return secret, key, len(secret) == secretSize && len(key) == keySize && formatKeys(secret, key) == text
}

// findInvitation takes a URL, the name of a file that holds one, or "" for the
// environment's. Its errors never quote the source, which may hold the secret.
func findInvitation(source string) (invitation, error) {
	source = cmp.Or(strings.TrimSpace(source), strings.TrimSpace(os.Getenv(urlVariable)))
	if source == "" {
		return invitation{}, fmt.Errorf("no URL to join; give the one that the coordinator printed, or set %s", urlVariable)
	}
	if !strings.Contains(source, "://") {
		text, err := readSmallFile(source)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			return invitation{}, fmt.Errorf("what was given to join is neither a URL nor a file that can be read: %w", err)
		}
		source = text
	}
	for word := range strings.FieldsSeq(source) { // the URL may be within the line that was printed
		slash := strings.LastIndexByte(word, '/')
		secret, key, ok := parseKeys(word[slash+1:])
		if !ok || !strings.Contains(word[:max(slash, 0)], "://") {
			continue
		}
		inv := invitation{word[:slash], secret, key}
		if address, own := inv.embedded(); own {
			if _, port, err := net.SplitHostPort(address); err != nil || !isPort(port) {
				return invitation{}, errors.New("the URL to join needs a host and a port, as the coordinator printed it")
			}
		}
		return inv, nil
	}
	return invitation{}, errors.New("the URL to join lacks its secret, or is damaged; use the whole URL that the coordinator printed")
}

func readSmallFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile))
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), err
}
