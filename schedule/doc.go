// Package schedule runs jobs with deadlines on workers of different speeds.
//
// A [Job] is a batch of up to 2³² elementary tasks of one kind. A [Scheduler]
// cuts it into chunks, times each [Worker] on each kind, and stores what it
// learns for the next run. [Scheduler.Submit] answers at once with a predicted
// finish. Each job gets the workers that its deadline needs; when not all can be
// on time, those that return the least priority for their work run late. No
// worker idles while there is work that it can do, and no job starves.
//
// Workers may join, leave, slow down, hang, fail and panic. A chunk may
// therefore be run more than once, even by two workers at the same time, so a
// worker only computes a result. The scheduler passes exactly one result for
// each task to the job's Commit function, which is where effects belong.
//
// [OpenDevices] makes a worker of each CPU or GPU. Package
// [github.com/troika/troika/schedule/remote] brings in those of other machines.
package schedule
