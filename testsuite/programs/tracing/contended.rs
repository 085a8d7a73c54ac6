// Four threads that contend for one Mutex, while main joins them.
use std::{sync::Mutex, thread, time::Duration};

static TOTAL: Mutex<u32> = Mutex::new(0);

#[inline(never)]
fn add_slowly() {
    let mut total = TOTAL.lock().unwrap();
    thread::sleep(Duration::from_millis(50));
    *total += 1;
    drop(total);
    // This keeps the unlock from being a tail call, which would leave no frame.
    thread::yield_now();
}

fn main() {
    let workers: Vec<_> = (0..4).map(|_| thread::spawn(add_slowly)).collect();
    workers.into_iter().for_each(|worker| worker.join().unwrap());
}
