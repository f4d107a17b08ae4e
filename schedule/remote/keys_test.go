package remote

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJoiningNeedsTheSecretAndTheKey(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	inv, err := findInvitation(p.URL())
	require.NoError(t, err)
	for _, wrong := range []invitation{{inv.server, randomBytes(secretSize), inv.key}, {inv.server, inv.secret, randomBytes(keySize)}} {
		assert.ErrorIs(t, refusal(t, wrong.url(), machine("m", echo)), ErrRefused)
		hello, _, err := wrong.newHello()
		require.NoError(t, err)
		_, err = p.identity.openHello(hello)
		assert.Error(t, err)
	}
	_, err = nats.Connect(inv.natsURL(), append(inv.credentials(), nats.Token("wrong"))...)
	assert.ErrorIs(t, err, nats.ErrAuthorization)
	assert.Empty(t, p.scheduler.Workers())
}

func TestAnExistingServerCarriesNothingInTheClear(t *testing.T) {
	t.Parallel()
	s := existingServer(t, server.Options{})
	observer, err := nats.Connect(s.ClientURL())
	require.NoError(t, err)
	defer observer.Close()
	var seen journal
	_, err = observer.Subscribe(">", func(msg *nats.Msg) { _, _ = seen.Write(append([]byte(msg.Subject), msg.Data...)) })
	require.NoError(t, err)
	require.NoError(t, observer.Flush())

	p := listen(t, Options{Address: s.ClientURL()})
	join(t, p.URL(), machine("confidential", echo))
	p.echo(t, "confidential")
	require.NoError(t, observer.Publish("end", nil))
	seen.await(t, "end")
	assert.Greater(t, strings.Count(seen.String(), "troika."), 4)
	assert.NotContains(t, seen.String(), "confidential")
	assert.NotContains(t, seen.String(), keyText.EncodeToString(p.identity.secret))
}

func TestWhereTheURLMayComeFrom(t *testing.T) {
	want := invitation{"troika://[::1]:4222", randomBytes(secretSize), randomBytes(keySize)}
	url, path := want.url(), filepath.Join(t.TempDir(), "url")
	require.NoError(t, os.WriteFile(path, []byte("\ufeffmonitor http://localhost:1/A/\r\njoin "+url+"\r\n"), 0o600))
	for _, c := range []struct{ given, environment string }{{url, "ignored"}, {" " + url + "\n", ""}, {path, ""}, {"", url}, {"", path}} {
		t.Setenv(urlVariable, c.environment)
		got, err := findInvitation(c.given)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	t.Setenv(urlVariable, "")
	for given, problem := range map[string]string{
		"": urlVariable, want.server: "lacks its secret", url[:len(url)-1]: "damaged", url + "A": "damaged", "://": "damaged",
		strings.Replace(url, ":4222", "", 1): "port", strings.TrimPrefix(url, embeddedScheme): "neither a URL nor a file",
	} {
		_, err := findInvitation(given)
		require.ErrorContains(t, err, problem)
		assert.NotContains(t, err.Error(), keyText.EncodeToString(want.secret))
	}
}

func TestErrorsQuoteNoPassword(t *testing.T) {
	t.Parallel()
	p := listen(t, Options{})
	keys, host := "/"+filepath.Base(p.URL()), p.server.Addr().String()
	for address, want := range map[string]string{
		"nats://team:hush%zz@" + host: "malformed", "nats://team:hush/@" + host: "malformed",
		"team:hush@" + host: "bad address", "nats://team:hush@" + host + keys: "a URL to join", host + keys: "a URL to join",
	} {
		_, err := Listen(t.Context(), p.scheduler, Options{Address: address})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hush")
		assert.NotContains(t, err.Error(), keys)
	}
	err := refusal(t, "nats://team:hush%zz@"+host+keys, machine("m", echo))
	require.ErrorContains(t, err, "malformed")
	assert.NotContains(t, err.Error(), "hush")
}

func TestTheKeyFileIsPrivateAndNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	first, err := loadIdentity(path)
	require.NoError(t, err)
	second, err := loadIdentity(path)
	require.NoError(t, err)
	assert.Equal(t, first.secret, second.secret)
	assert.Equal(t, first.key.PublicKey().Bytes(), second.key.PublicKey().Bytes())

	require.NoError(t, os.WriteFile(path, []byte("notes"), 0o600))
	_, err = loadIdentity(path)
	assert.ErrorContains(t, err, "not a key file")
	kept, _ := os.ReadFile(path)
	assert.Equal(t, "notes", string(kept))
	if runtime.GOOS != "windows" {
		require.NoError(t, os.Chmod(path, 0o640))
		_, err = loadIdentity(path)
		assert.ErrorContains(t, err, "chmod 600")
	}
	_, err = loadIdentity(filepath.Dir(path))
	assert.ErrorContains(t, err, "not a regular file")
}
