package comm

import "slices"

// slot is the words that a rank contributes to the first phase of Gather: a
// length, and its own words if they fit.
const slot = 16

// radix is the factor by which an exchange multiplies the ranks whose words a rank holds.
// Each exchange costs a trip across the network, whereas its few messages travel together.
const radix = 4

// Gather gives every rank the words of every rank. Its first messages are the
// same whatever it is given, so ranks that disagree about everything else still
// meet here.
func Gather(n Network, mine []uint64) ([][]uint64, error) {
	head := make([]uint64, slot)
	head[0] = uint64(len(mine))
	copy(head[1:], mine)
	all, err := GatherSized(n, head, slices.Repeat([]int{slot}, n.Size()))
	if err != nil {
		return nil, err
	}
	sizes := make([]int, len(all))
	for rank, words := range all {
		sizes[rank], all[rank] = int(words[0]), words[1:min(1+words[0], slot)]
	}
	if slices.Max(sizes) < slot {
		return all, nil
	}
	return GatherSized(n, mine, sizes)
}

// GatherSized is Gather for ranks that know how many words each has. It takes a
// logarithmic number of exchanges.
func GatherSized(n Network, mine []uint64, sizes []int) ([][]uint64, error) {
	me, ranks := n.Rank(), n.Size()
	starts := make([]int, ranks+1) // of the words of ranks me, me+1, and so on round
	for i := range ranks {
		starts[i+1] = starts[i] + sizes[(me+i)%ranks]
	}
	words := make([]uint64, starts[ranks])
	copy(words, mine)
	for have := 1; have < ranks; have *= radix {
		var out, in []Message
		for distance := have; distance < min(radix*have, ranks); distance += have {
			more := min(have, ranks-distance)
			out = appendUnlessEmpty(out, (me+ranks-distance)%ranks, words[:starts[more]])
			in = appendUnlessEmpty(in, (me+distance)%ranks, words[starts[distance]:starts[distance+more]])
		}
		if err := n.Exchange(out, in)(); err != nil {
			return nil, err
		}
	}
	all := make([][]uint64, ranks)
	for i := range ranks {
		all[(me+i)%ranks] = words[starts[i]:starts[i+1]:starts[i+1]]
	}
	return all, nil
}

func appendUnlessEmpty(messages []Message, peer int, words []uint64) []Message {
	if len(words) == 0 {
		return messages
	}
	return append(messages, Message{Peer: peer, Data: Bytes(words)})
}

// Reduce leaves every rank with the join of all ranks' words, which must not be
// empty. They go up a binomial tree to rank 0, and down again.
func Reduce(n Network, words []int64, join func(into, from []int64)) error {
	me, ranks, step := n.Rank(), n.Size(), 1
	theirs := make([]int64, len(words))
	for ; step < ranks && me&step == 0; step *= 2 {
		if me+step < ranks {
			if err := Receive(n, me+step, Bytes(theirs)); err != nil {
				return err
			}
			join(words, theirs)
		}
	}
	if me > 0 {
		if err := Send(n, me-step, Bytes(words)); err != nil {
			return err
		}
		if err := Receive(n, me-step, Bytes(words)); err != nil {
			return err
		}
	}
	var out []Message
	for step /= 2; step > 0; step /= 2 {
		if me+step < ranks {
			out = append(out, Message{Peer: me + step, Data: Bytes(words)})
		}
	}
	return n.Exchange(out, nil)()
}
