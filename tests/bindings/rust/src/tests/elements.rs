//! Tensors of structs, arrays and vectors, and a module's constants.

use crosswarp::vector::F32x4;
use crosswarp::{Device, DeviceCopy, Pinned, Result, Stream, Tensor, TensorView, TensorViewMut, cuda_module};

use super::{device, tensor, zeros};

#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
#[repr(C)]
struct Particle {
    /// A field may have attributes.
    pub(crate) at: [f32; 2],
    id: u32,
}

#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
#[repr(C, align(8))]
struct Pair(pub f32, f32);

#[cuda_module(targets = ["sm_80"])]
mod kernels {
    use crosswarp::{ConstantMemory, DisjointSlice, GridStride, ThreadRows, Uniform, constant, kernel};

    use super::*;

    #[constant]
    static SHIFT: ConstantMemory<Pair> = ConstantMemory::UNINIT;

    #[kernel]
    fn step(by: &[Pair], ids: Uniform<u32>, mut particles: DisjointSlice<Particle, ThreadRows>) {
        for (particle, (row, _)) in particles.iter_mut_indexed() {
            let Pair(x, y) = by[row];
            *particle = Particle { at: [particle.at[0] + x, particle.at[1] + y], id: particle.id + ids.get() };
        }
    }

    #[kernel]
    fn copy<T: Copy>(x: &[T], mut y: DisjointSlice<T, GridStride>) {
        y.iter_mut_indexed().for_each(|(element, i)| *element = x[i]);
    }

    #[kernel]
    fn shift(mut pairs: DisjointSlice<Pair, GridStride>) {
        pairs.iter_mut_indexed().for_each(|(pair, _)| *pair = Pair(pair.0 + SHIFT.get().0, pair.1 + SHIFT.get().1));
    }
}

#[test]
fn a_launcher_takes_tensors_of_structs() -> Result<()> {
    let particle = |x, y, id| Particle { at: [x, y], id };
    let mut particles = Tensor::from_shape(device(), &[2, 1], &[particle(1.0, 2.0, 3), particle(4.0, 5.0, 6)])?;
    kernels::load()?.step(&tensor(&[Pair(0.5, 1.0), Pair(-4.0, 0.0)]), 10, &mut particles).run()?;
    assert_eq!(particles.to_vec()?, [particle(1.5, 3.0, 13), particle(0.0, 5.0, 16)]);
    assert_eq!((particles.shape(), particles.numbers::<u8>().shape()), (&[2, 1][..], &[2, 1, 12][..]));
    Ok(())
}

#[test]
fn a_generic_kernel_takes_vectors_and_structs() -> Result<()> {
    let (module, mut quads) = (kernels::load()?, zeros::<F32x4>(1));
    module.copy(&tensor(&[F32x4::splat(2.0)]), &mut quads).run()?;
    assert_eq!(quads.to_vec()?, [F32x4::splat(2.0)]);
    let mut pairs = [Pair(0.0, 0.0)];
    module.copy(&TensorView::from_slice(&[Pair(1.0, 2.0)])?, &mut TensorViewMut::from_slice(&mut pairs)?).run()?;
    assert_eq!(pairs, [Pair(1.0, 2.0)]);
    Ok(())
}

#[test]
fn a_constant_is_the_launchers_last_parameter() -> Result<()> {
    let mut pairs = tensor(&[Pair(1.0, 2.0)]);
    kernels::load()?.shift(pairs.numbers_mut(), &tensor(&[10.0, 20.0])).run()?;
    assert_eq!(pairs.to_vec()?, [Pair(11.0, 22.0)]);
    Ok(())
}

#[test]
fn views_and_copies_keep_each_element_whole() -> Result<()> {
    let mut x = tensor(&[[1u8, 2], [3, 4], [5, 6], [7, 8]]);
    assert_eq!(x.reshape(&[2, 2])?.transpose(0, 1)?.slice(0, 1..)?.to_vec()?, [[3, 4], [7, 8]]);
    assert!(x.transpose(0, 1).is_err() && x.slice(1, ..1).is_err() && x.split_mut(1, &[1, 1]).is_err());
    let stream = Stream::new(device())?;
    assert_eq!(x.download(Pinned::zeros(device(), 4)?, &stream).wait()?[3], [7, 8]);
    assert_eq!(Tensor::<[u8; 2]>::from_dlpack(x.to_dlpack(&stream)?, &stream)?.len(), 4);
    let refusal = Tensor::<[u8; 4]>::from_dlpack(x.to_dlpack(&stream)?, &stream).unwrap_err().to_string();
    assert!(refusal.contains("last axis is 2, but each element has 4 numbers"), "{refusal}");
    assert_eq!(Tensor::<[bool; 2]>::zeros(Device::Cpu, &[])?.to_vec()?, [[false; 2]]);
    Ok(())
}
