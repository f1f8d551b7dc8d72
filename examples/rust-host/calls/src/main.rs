//! Calls kernels in CUDA C++, Rust, Triton and Numba, and an operator: `cargo run -p calls`.

use crosswarp::{Device, Result, Stream, Tensor, TensorRef};

crosswarp::include_kernels!(trio);
crosswarp::include_kernels!(means);

fn compare(name: &str, found: &TensorRef<f32>, wanted: &[f32]) -> Result<()> {
    let found = found.to_vec()?;
    let is_right = found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_right, "{name} gave {found:?}, and not {wanted:?}");
    println!("{name}: right");
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::best()?;
    println!("on {device}");
    let (trio, stream) = (trio::load()?, Stream::new(device)?);
    let x = Tensor::from_slice(device, &[1.0, 2.0])?;
    let mut y = Tensor::from_slice(device, &[10.0, 20.0])?;
    let mut z = Tensor::zeros(device, &[2])?;

    // Neither launch waits. Reading a tensor waits for what writes it.
    trio.saxpy(2.0, &x, &mut y).enqueue(&stream)?;
    trio.vecadd(&x, &y, &mut z).enqueue(&stream)?;
    compare("saxpy (CUDA C++)", &y, &[12.0, 24.0])?;
    compare("vecadd (Rust)", &z, &[13.0, 26.0])?;

    let matrix = Tensor::from_shape(device, &[2, 2], &[1.0, 7.0, -3.0, 3.0])?;
    let mut result = Tensor::zeros(device, &[2, 2])?;
    trio.rmsnorm(&matrix, &x, &mut result, None).run()?;
    compare("rmsnorm (Triton)", &result, &[0.2, 2.8, -1.0, 2.0])?;
    trio.transpose(&matrix, &mut result).run()?;
    compare("transpose (Numba)", &result, &[1.0, -3.0, 7.0, 3.0])?;
    means::load()?.column_means(&matrix, &mut z).run()?;
    compare("column_means (an operator)", &z, &[-1.0, 5.0])?;

    let refusal = trio.saxpy(2.0, &x.slice(0, ..1)?, &mut y).run().unwrap_err();
    println!("A wrong call is refused:\n{refusal}");
    Ok(())
}

#[test]
fn every_call_is_right() -> Result<()> {
    main()
}
