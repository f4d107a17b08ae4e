package launch

import (
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
)

const keptPlans = 32

// fusionPlan is the best fusion of a list of jobs, or nil. Finding that takes longer
// than many launches, so it also serves later lists that differ only in scalars
// that no subscript reads, such as the length of a time step.
type fusionPlan struct {
	jobs   []Job
	masks  [][]uint64 // for each job, the bits of its scalars that subscripts read
	fusion *fusion
}

// fusionPlans has the most recently used first.
type fusionPlans []*fusionPlan

// best returns [bestFusion] of the jobs.
func (plans *fusionPlans) best(jobs []Job, info device.Info) *fusion {
	all := *plans
	if i := slices.IndexFunc(all, func(p *fusionPlan) bool { return p.serves(jobs) }); i >= 0 {
		p := all[i]
		copy(all[1:], all[:i])
		all[0] = p
		return p.fusion
	}
	p := &fusionPlan{jobs: cloneJobs(jobs)}
	for _, j := range jobs {
		p.masks = append(p.masks, footprint.ScalarMask(j.Kernel))
	}
	p.fusion = bestFusion(p.jobs, info)
	*plans = slices.Insert(all[:min(len(all), keptPlans-1)], 0, p)
	return p.fusion
}

func (p *fusionPlan) serves(jobs []Job) bool {
	if len(jobs) != len(p.jobs) {
		return false
	}
	for i := range jobs {
		a, b := &p.jobs[i], &jobs[i]
		samePoints := a.Lo == b.Lo && a.Hi == b.Hi && a.Checker == b.Checker && a.Order == b.Order
		if a.Kernel != b.Kernel || a.Config != b.Config || a.Spent != b.Spent || !samePoints || !slices.Equal(a.Views, b.Views) || !a.complete() || !b.complete() {
			return false
		}
		for w, mask := range p.masks[i] {
			if (a.Scalars[w]^b.Scalars[w])&mask != 0 {
				return false
			}
		}
	}
	return p.fusion == nil || !slices.ContainsFunc(p.fusion.stages, func(s stage) bool {
		return !sameScalars(&jobs[s.job], &jobs[p.fusion.units[s.unit].job])
	})
}
