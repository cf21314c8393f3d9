"""`python3 packaging/dev.py bench [NAME...]`. A name picks the benchmarks that start with it."""

import sys

from main import use_one_blas_thread

if __name__ == "__main__":
    use_one_blas_thread()
    import bench_gan
    import bench_linear
    from measuring import missed

    benchmarks = bench_linear.BENCHMARKS | bench_gan.BENCHMARKS
    chosen = [name for name in benchmarks if name.startswith(tuple(sys.argv[1:]) or "")]
    if not chosen:
        sys.exit(f"The benchmarks are: {', '.join(benchmarks)}")
    for name in chosen:
        benchmarks[name]()
    sys.exit(bool(missed))
