// Goroutines fill maps and sort, which keeps the garbage collector busy too.
package main

import (
	"fmt"
	"sort"
	"strconv"
)

func distinct(seed int, results chan<- int) {
	counts := map[string]int{}
	words := []string{}
	for i := 0; i < 400000; i++ {
		word := strconv.FormatInt(int64((i*7919+seed)%100003), 36)
		counts[word]++
		words = append(words, word)
	}
	sort.Strings(words)
	results <- len(counts)
}

func main() {
	results := make(chan int)
	for seed := 0; seed < 8; seed++ {
		go distinct(seed, results)
	}
	total := 0
	for seed := 0; seed < 8; seed++ {
		total += <-results
	}
	fmt.Println(total)
}
