"""Counts primes in a pool of processes."""

import multiprocessing


def count_primes(start: int) -> int:
    return sum(all(n % d for d in range(2, int(n ** 0.5) + 1))
               for n in range(max(start, 2), start + 20000))


if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        print(sum(pool.map(count_primes, range(0, 400000, 20000))))
