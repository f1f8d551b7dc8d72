//! Two kernels and their caller: `cargo run`, with or without a GPU.

use crosswarp::{Device, Result, Tensor, cuda_module};

#[cuda_module]
mod kernels {
    use crosswarp::tile::{Piece, View};
    use crosswarp::{DisjointSlice, kernel, launch_contract};

    #[kernel]
    #[launch_contract(signature = "vecadd(a: f32[n], b: f32[n], c: out f32[n])", block = 256, threads = "n")]
    fn vecadd(a: &[f32], b: &[f32], mut c: DisjointSlice<f32>) {
        if let Some((sum, index)) = c.get_mut_indexed() {
            *sum = a[index.get()] + b[index.get()];
        }
    }

    #[kernel]
    #[launch_contract(
        signature = "add(x: f32[n], y: f32[n], z: out f32[n])",
        constants = { N = [1024, 4096] },
        partition = { z = ["N"] },
    )]
    fn add<const N: usize>(x: View<f32>, y: View<f32>, mut z: Piece<f32, N>) {
        z.store(x.load(z.index(), 0.0) + y.load(z.index(), 0.0));
    }
}

/// Three times each value, as two sums.
fn tripled(device: Device, values: &[f32]) -> Result<Vec<f32>> {
    let module = kernels::load()?;
    let x = Tensor::from_slice(device, values)?;
    let mut twice = Tensor::zeros(device, x.shape())?;
    let mut thrice = Tensor::zeros(device, x.shape())?;
    module.vecadd(&x, &x, &mut twice).run()?;
    module.add(&x, &twice, &mut thrice).partition(&[4096]).run()?;
    thrice.to_vec()
}

fn main() -> Result<()> {
    let device = Device::best()?;
    println!("on {device}: {:?}", tripled(device, &[1.0, 2.0, 3.0])?);
    Ok(())
}

#[test]
fn triples_more_than_one_tile() -> Result<()> {
    let values: Vec<f32> = (0..5000u16).map(f32::from).collect();
    assert_eq!(tripled(Device::best()?, &values)?, values.iter().map(|x| 3.0 * x).collect::<Vec<_>>());
    Ok(())
}
