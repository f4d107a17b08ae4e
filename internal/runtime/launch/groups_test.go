package launch

// JobsPerLaunch returns how a stream would now group some jobs.
func JobsPerLaunch(s Stream, jobs []Job) (sizes []int, err error) {
	ops, err := s.(*stream).opsOf(jobs)
	for _, o := range ops {
		sizes = append(sizes, o.jobs)
	}
	return sizes, err
}
