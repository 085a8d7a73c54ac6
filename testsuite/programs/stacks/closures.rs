// Closures that Rust's legacy mangling gives one name.
use std::hint::black_box;

#[inline(never)]
fn run(work: &dyn Fn() -> u64) -> u64 {
    black_box(work)()
}

fn main() {
    let first = || black_box(1);
    let second = || run(&|| black_box(2) + 3) + 4;
    println!("{}", run(&first) + run(&second));
}
