package result

type Finding struct{}

type Advice struct{}
