package result

type Prime struct{}

type FiredEvent struct{}
