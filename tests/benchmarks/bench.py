"""`python3 packaging/dev.py bench [NAME...]`. A name picks the benchmarks that start with it."""

import faulthandler
import sys

from estlab.main import use_one_blas_thread

if __name__ == "__main__":
    faulthandler.enable()
    use_one_blas_thread()
    import bench_course
    import bench_diffusion
    import bench_estimation
    import bench_exports
    import bench_fuzz
    import bench_gan
    import bench_limits
    import bench_linear
    import bench_measured
    import bench_pictures
    import bench_start
    import bench_stress
    import bench_sweeps
    import bench_wide
    from measuring import missed

    benchmarks = {
        k: v
        for part in (
            bench_start,
            bench_linear,
            bench_estimation,
            bench_gan,
            bench_diffusion,
            bench_pictures,
            bench_measured,
            bench_course,
            bench_exports,
            bench_wide,
            bench_stress,
            bench_fuzz,
            bench_sweeps,
            bench_limits,
        )
        for k, v in part.BENCHMARKS.items()
    }
    chosen = [name for name in benchmarks if name.startswith(tuple(sys.argv[1:]) or "")]
    if not chosen:
        sys.exit(f"The benchmarks are: {', '.join(benchmarks)}")
    for name in chosen:
        benchmarks[name]()
    sys.exit(bool(missed))
