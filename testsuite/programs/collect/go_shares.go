// Spends a quarter of its arithmetic under light() and the rest under heavy(),
// in goroutines.
package main

import "sync"

//go:noinline
func spin(steps int) uint64 {
	value := uint64(1)
	for ; steps > 0; steps-- {
		value = value*0x5851f42d4c957f2d + 11
	}
	return value
}

//go:noinline
func light() uint64 { return spin(1000000) + 1 }

//go:noinline
func heavy() uint64 { return spin(3000000) + 1 }

func work(group *sync.WaitGroup) {
	defer group.Done()
	for round := 0; round < 40; round++ {
		light()
		heavy()
	}
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 3; i++ {
		group.Add(1)
		go work(&group)
	}
	group.Wait()
}
