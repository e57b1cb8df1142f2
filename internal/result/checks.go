package result

type Check struct{}
