use crosswarp::{Device, ErrorKind, Pinned, Result, Stream};

use super::executor::{run, run_all};
use super::{device, forms, tensor, zeros};

/// About 10 ms of a GPU's clock. The CPU device blocks, so there is nothing to wait for.
fn long() -> i64 {
    if device() == Device::Cpu { 0 } else { 20_000_000 }
}

fn our_threads() -> usize {
    let name = |task: std::io::Result<std::fs::DirEntry>| std::fs::read_to_string(task.ok()?.path().join("comm")).ok();
    std::fs::read_dir("/proc/self/task").unwrap().filter_map(name).filter(|name| name == "crosswarp-wake\n").count()
}

#[test]
fn a_thousand_awaited_launches_on_four_streams_are_right() -> Result<()> {
    let module = &forms::load()?;
    let streams = (0..4).map(|_| Stream::new(device())).collect::<Result<Vec<_>>>()?;
    let mut pairs: Vec<_> = (0..250).map(|task| (tensor(&[1000 * task]), zeros(1))).collect();
    // Each task's four launches depend on each other, and go from stream to stream.
    let tasks = pairs.iter_mut().enumerate().map(async |(task, (x, y))| {
        let stream = |step: usize| &streams[(task + step) % 4];
        for step in [0, 2] {
            module.slow(long() / 200, x, y).on(stream(step)).await?;
            module.slow(0, y, x).on(stream(step + 1)).await?;
        }
        Ok(())
    });
    run_all(tasks).into_iter().collect::<Result<()>>()?;
    for (task, (x, _)) in pairs.iter().enumerate() {
        assert_eq!(x.to_vec()?, [1000 * task as i64 + 4]);
    }
    assert_eq!(our_threads(), usize::from(device() != Device::Cpu));
    Ok(())
}

#[test]
fn a_future_is_pending_while_its_kernel_runs() -> Result<()> {
    let (module, stream) = (forms::load()?, Stream::new(device())?);
    let (x, mut y) = (tensor(&[1]), zeros(1));
    module.slow(0, &x, &mut y).run()?;
    let mut pending = module.slow(20 * long(), &x, &mut y).on(&stream);
    let polled = std::pin::Pin::new(&mut pending).poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    assert_eq!(polled.is_pending(), device() != Device::Cpu);
    // With another waker.
    run(pending)
}

#[test]
fn memory_outlives_a_future_that_is_dropped_or_forgotten() -> Result<()> {
    let (module, stream) = (forms::load()?, Stream::new(device())?);
    let mut y = zeros(1);
    for (value, forgets) in [(10, false), (20, true)] {
        let (tracked, tied) = (tensor(&[value]), tensor(&[value + 1]).into_stream(&stream)?);
        let mut z = zeros(1);
        let pending =
            [module.slow(long(), &tracked, &mut y).on(&stream), module.slow(long(), &tied, &mut z).on(&stream)];
        if forgets {
            std::mem::forget(pending)
        } else {
            drop(pending)
        }
        drop((tied, tracked));
        let _reused = [tensor(&[-1i64]), tensor(&[-1])];
        assert_eq!((y.to_vec()?, z.to_vec()?), (vec![value + 1], vec![value + 2]));
    }
    Ok(())
}

#[test]
fn streams_wait_for_the_work_that_they_conflict_with() -> Result<()> {
    let (module, first, second) = (forms::load()?, Stream::new(device())?, Stream::new(device())?);
    let (mut x, mut y, mut z) = (tensor(&[1]), zeros(1), zeros(1));
    module.slow(long(), &x, &mut y).enqueue(&first)?;
    module.slow(0, &y, &mut z).enqueue(&second)?;
    x.copy_from_slice(&[100])?;
    assert_eq!(z.to_vec()?, [3]);

    let mut y = y.into_stream(&first)?;
    module.slow(long(), &x, &mut y).enqueue(&first)?;
    module.slow(long(), &y, &mut z).enqueue(&second)?;
    module.slow(0, &tensor(&[7]), &mut y).enqueue(&first)?;
    assert_eq!((z.to_vec()?, y.to_vec()?), (vec![102], vec![8]));
    module.slow(long(), &z, &mut y).enqueue(&first)?;
    assert_eq!(y.into_tensor()?.to_vec()?, [103]);
    Ok(())
}

#[test]
fn transfers_own_the_hosts_memory_until_they_end() -> Result<()> {
    let (module, up, down) = (forms::load()?, Stream::new(device())?, Stream::new(device())?);
    let (mut x, mut y) = (zeros(1), zeros(1));
    module.slow(long(), &x, &mut y).enqueue(&down)?;
    let upload = x.upload(Pinned::from_slice(device(), &[41])?, &up);
    module.slow(long(), &x, &mut y).enqueue(&up)?;
    let host = run(async { y.download(upload.await?, &down).await })?;
    assert_eq!(*host, [42]);
    drop(x.upload(host, &up));
    assert_eq!(x.to_vec()?, [42]);
    assert_eq!(x.download(Pinned::zeros(device(), 2)?, &up).wait().unwrap_err().kind(), ErrorKind::Contract);
    Ok(())
}

#[test]
fn a_refusal_comes_from_the_future_which_can_be_sent() -> Result<()> {
    let (module, stream) = (forms::load()?, Stream::new(device())?);
    let task = async move { module.slow(0, &zeros(2), &mut zeros(1)).on(&stream).await };
    let error = std::thread::spawn(|| run(task)).join().unwrap().unwrap_err();
    assert_eq!((error.kernel(), error.argument()), (Some("forms.slow"), Some("x")));
    Ok(())
}
