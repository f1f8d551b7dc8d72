//! What a vecadd costs to launch from Rust, beside C. Every path runs once a round, and the figures are medians.

use std::ffi::{c_int, c_void};
use std::time::Instant;

use crosswarp::{Device, Result, Stream, Tensor};

crosswarp::include_kernels!(bench);

const BATCH: usize = 200;
const ROUNDS: usize = 1001;

unsafe extern "C" {
    fn peer_open(data: *const u8, size: usize);
    fn peer_launch_on_tensors(stream: *mut c_void, count: usize);
    fn peer_launch_on_views(stream: *mut c_void, count: usize);
    fn peer_is_right() -> c_int;
}

type Path<'a> = (&'a str, &'a mut dyn FnMut() -> Result<()>);

/// Microseconds of the host's time for one launch.
fn measure(paths: &mut [Path], stream: &Stream, rounds: usize) -> Result<Vec<f64>> {
    let mut samples = vec![Vec::new(); paths.len()];
    for _ in 0..rounds {
        for ((_, batch), samples) in paths.iter_mut().zip(&mut samples) {
            let start = Instant::now();
            batch()?;
            samples.push(start.elapsed().as_secs_f64() * 1e6 / BATCH as f64);
            stream.synchronize()?;
        }
    }
    Ok(samples.iter_mut().map(|it| *it.select_nth_unstable_by(rounds / 2, f64::total_cmp).1).collect())
}

fn main() -> Result<()> {
    let stream = &Stream::new(Device::Cuda(0))?;
    let filled = |value: f32| Tensor::from_slice(stream.device(), &[value; 256]);
    let (first, second) = (bench::load()?, bench::load()?);
    let (a, b, mut c) = (filled(1.0)?, filled(2.0)?, filled(0.0)?);
    let tied = |value| filled(value)?.into_stream(stream);
    let (x, y, mut z) = (tied(1.0)?, tied(2.0)?, tied(0.0)?);
    // SAFETY: it reads only the package.
    unsafe { peer_open(bench::PACKAGE.as_ptr(), bench::PACKAGE.len()) };
    let from_c = |launch: unsafe extern "C" fn(*mut c_void, usize)| {
        // SAFETY: the peer is open, and the stream is live.
        move || unsafe {
            launch(stream.as_raw(), BATCH);
            Ok(())
        }
    };

    let mut paths: [Path; 5] = [
        ("C, on cw_tensors", &mut from_c(peer_launch_on_tensors)),
        ("Rust, on Tensors", &mut || (0..BATCH).try_for_each(|_| first.vecadd(&a, &b, &mut c).enqueue(stream))),
        ("C, on views", &mut from_c(peer_launch_on_views)),
        ("Rust, on StreamTensors", &mut || (0..BATCH).try_for_each(|_| second.vecadd(&x, &y, &mut z).enqueue(stream))),
        ("C, on views again (the noise)", &mut from_c(peer_launch_on_views)),
    ];
    measure(&mut paths, stream, 10)?;
    let times = measure(&mut paths, stream, ROUNDS)?;
    let lines = paths.iter().zip(&times).zip([0, 0, 2, 2, 2]);
    let lines: Vec<_> =
        lines.map(|(((name, _), time), base)| format!("{name:<34}{time:>9.3}{:>9.3}", time / times[base])).collect();

    // SAFETY: the peer is open.
    assert!(unsafe { peer_is_right() } != 0 && c.to_vec()? == [3.0; 256] && z.to_vec()? == [3.0; 256], "wrong values");
    println!("{:<34}{:>9}{:>9}\n{}", "launch from Rust", "host us", "x C", lines.join("\n"));
    Ok(())
}
