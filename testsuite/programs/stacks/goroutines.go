// Keeps goroutines, the scheduler and the garbage collector busy.
package main

import (
	"sync"
	"time"
)

type tree struct{ left, right *tree }

//go:noinline
func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func main() {
	var group sync.WaitGroup
	for worker := 0; worker < 4; worker++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for round := 0; round < 40; round++ {
				grow(15)
				for i := 0; i < 2000; i++ {
					time.Now()
				}
			}
		}()
	}
	group.Wait()
}
