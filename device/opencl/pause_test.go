package opencl

import (
	gocontext "context"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestAPauseWaitsForACompileUnlessCancelled(t *testing.T) {
	done := betweenPauses()
	ctx, cancel := gocontext.WithCancel(t.Context())
	go func() {
		runtime.Gosched()
		cancel()
	}()
	require.ErrorIs(t, PauseCompiles(ctx), gocontext.Canceled)
	done()
	require.NoError(t, PauseCompiles(t.Context()))
	ResumeCompiles()
}

func TestACompileWaitsForAPauseButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, resumed := range []bool{true, false} {
			require.NoError(t, PauseCompiles(t.Context()))
			compiled := make(chan struct{}, 1)
			go func() {
				betweenPauses()()
				compiled <- struct{}{}
			}()
			synctest.Wait()
			require.Empty(t, compiled)
			if resumed {
				ResumeCompiles()
				synctest.Wait()
				require.Len(t, compiled, 1)
			} else {
				<-compiled
				ResumeCompiles()
			}
		}
	})
}
