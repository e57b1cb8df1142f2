package result

type Estimate struct{}
