use crosswarp::{Device, Result, Tensor, cuda_module};

#[cuda_module]
mod kernels {
    use crosswarp::{DisjointSlice, kernel, launch_contract};

    #[kernel]
    #[launch_contract(signature = "scale(x: f32[n], by: f32, y: out f32[n])", block = 256, threads = "n")]
    fn scale(x: &[f32], by: f32, mut y: DisjointSlice<f32>) {
        if let Some((element, index)) = y.get_mut_indexed() {
            *element = by * x[index.get()];
        }
    }
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let x = Tensor::from_slice(device, &[1.0, 2.0, 3.0])?;
    let mut y = Tensor::zeros(device, x.shape())?;
    kernels::load()?.scale(&x, 2.0, &mut y).run()?;
    println!("on {device}: {:?}", y.to_vec()?);
    Ok(())
}
