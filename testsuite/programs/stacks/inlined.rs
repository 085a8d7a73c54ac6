// Spends its time in inlined iterators and generic containers.
use std::collections::HashMap;

#[inline(never)]
fn sort_and_count(seed: u64) -> usize {
    let mut numbers: Vec<u64> = (0..20000u64)
        .map(|i| (i + seed).wrapping_mul(0x5851f42d4c957f2d) >> 40)
        .collect();
    numbers.sort_by_key(|number| number % 1021);
    let mut counts = HashMap::new();
    for number in numbers.iter().take(2000) {
        *counts.entry((number % 500).to_string()).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    let worker = std::thread::spawn(|| (0..200).map(sort_and_count).sum::<usize>());
    assert!(worker.join().unwrap() > 0);
}
