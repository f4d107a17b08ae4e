package optimize

type effort int

const (
	thorough effort = iota
	light
)

func newModel(s *Search, _ effort) proposer { return newBandit(s) }
