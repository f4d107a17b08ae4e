package schedule

import (
	"encoding/json"
	"time"

	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/internal/runtime/sched/deadline"
)

const (
	storeKind  = "speeds"
	storeEvery = 10 * time.Second // for one kind, between Close and Remove
	maxKinds   = 1024             // in memory, unless more have jobs
)

type storedSpeed struct {
	worker, kind string
	speed        deadline.Speed
}

// Speed returns the tasks a second that the named worker does on a kind of job,
// or 0 if that is not known.
func (s *Scheduler) Speed(worker, kind string) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.members[worker]; m != nil {
		s.forgetIdleKinds()
		s.loadKind(kind)
		if learned := s.appendSpeed(nil, m, kind); learned != nil {
			return learned[0].speed.Rate
		}
	}
	return 0
}

// storeSpeeds writes speeds to the store. s.mu is not held, unlike in the
// methods below.
func (s *Scheduler) storeSpeeds(speeds []storedSpeed) {
	for _, sp := range speeds {
		data, err := json.Marshal(sp.speed)
		if err == nil {
			err = store.Put(storeKind, data, sp.worker, sp.kind)
		}
		if err != nil {
			s.log.Warn("speed not stored", "worker", sp.worker, "kind", sp.kind, "err", err)
		}
	}
}

// loadKind loads the stored speeds for a kind, the first time that it is seen.
func (s *Scheduler) loadKind(kind string) {
	if _, seen := s.kinds[kind]; !seen {
		s.kinds[kind] = time.Time{}
		for _, m := range s.members {
			s.loadSpeed(m, kind)
		}
	}
}

// forgetIdleKinds drops the kinds that have no work, once there are too many.
// Their speeds come back from the store.
func (s *Scheduler) forgetIdleKinds() {
	if len(s.kinds) < maxKinds {
		return
	}
	inUse := map[string]bool{}
	for t := range s.tickets {
		inUse[t.job.Kind] = true
	}
	for l := range s.inFlight {
		inUse[l.Job.Kind] = true
	}
	for kind := range s.kinds {
		if !inUse[kind] {
			delete(s.kinds, kind)
			s.planner.Forget(kind)
		}
	}
}

func (s *Scheduler) loadSpeed(m *member, kind string) {
	var speed deadline.Speed
	if data, ok := store.Get(storeKind, m.name, kind); ok && json.Unmarshal(data, &speed) == nil {
		s.planner.SetSpeed(m.slot, kind, speed)
	}
}

func (s *Scheduler) appendSpeed(speeds []storedSpeed, m *member, kind string) []storedSpeed {
	if speed, ok := s.planner.Speed(m.slot, kind); ok {
		return append(speeds, storedSpeed{m.name, kind, speed})
	}
	return speeds
}

func (s *Scheduler) allSpeeds(m *member) (speeds []storedSpeed) {
	for kind := range s.kinds {
		speeds = s.appendSpeed(speeds, m, kind)
	}
	return speeds
}

// dueSpeeds returns a kind's speeds, unless they were stored a short while ago.
func (s *Scheduler) dueSpeeds(kind string) (speeds []storedSpeed) {
	if s.closed() || time.Since(s.kinds[kind]) < storeEvery {
		return nil
	}
	s.kinds[kind] = time.Now()
	for _, m := range s.members {
		speeds = s.appendSpeed(speeds, m, kind)
	}
	return speeds
}
