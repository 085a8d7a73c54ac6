// Two threads fill ordered maps.
use std::collections::BTreeMap;

fn distinct(seed: u64) -> usize {
    let mut counts = BTreeMap::new();
    for i in 0..2_000_000u64 {
        *counts.entry(format!("{:x}", (i * 7919 + seed) % 100_003)).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    let other = std::thread::spawn(|| distinct(1));
    println!("{}", distinct(2) + other.join().unwrap());
}
