use crosswarp::{ErrorKind, InPlace, Result, Stream, Tensor, bf16, c64, f4e2m1x2, f16};

use super::{device, forms, tensor, zeros};

#[test]
fn views_share_their_tensors_memory() -> Result<()> {
    let mut x = Tensor::from_shape(device(), &[2, 3], &[1, 2, 3, 4, 5, 6])?;
    assert_eq!(format!("{x:?}"), format!("i32[2, 3] on {}", device()));
    assert_eq!(x.slice(1, 1..)?.transpose(0, 1)?.to_vec()?, [2, 5, 3, 6]);
    x.transpose_mut(0, 1)?.slice_mut(0, 2..=2)?.copy_from_slice(&[30, 60])?;
    x.reshape_mut(&[3, 2])?.split_at_mut(1, 1)?.0.clear()?;
    assert_eq!(x.to_vec()?, [0, 2, 0, 4, 0, 60]);
    assert_eq!(Tensor::from_shape(device(), &[], &[7u8])?.to_vec()?, [7]);
    assert!(x.slice(0, 2..)?.reshape(&[0, 9])?.to_vec()?.is_empty());
    Ok(())
}

#[test]
fn wrong_shapes_are_errors() {
    let mut x = Tensor::<f32>::zeros(device(), &[2, 3]).unwrap();
    let errors = [
        (x.slice(2, ..).err(), "axis is 2"),
        (x.slice(1, 2..4).err(), "the range is 2..4"),
        (x.reshape(&[5]).err(), "has 5 elements"),
        (x.reshape(&[usize::MAX, 2]).err(), "below 2^63"),
        (x.transpose(0, 1).unwrap().reshape(&[6]).err(), "row-major"),
        (x.transpose(0, usize::MAX).err(), "has rank 2"),
        (x.split_mut(1, &[1, 1]).err(), "add up to 3"),
        (x.copy_from_slice(&[1.0]).err(), "is 4 bytes"),
        (Tensor::<f32>::zeros(device(), &[1; 17]).err(), "rank 17"),
    ];
    for (error, text) in errors {
        let error = error.expect(text);
        assert!(error.kind() == ErrorKind::Contract && error.to_string().contains(text), "{error}");
    }
}

#[test]
fn threads_write_disjoint_pieces() -> Result<()> {
    let (module, mut x) = (&forms::load()?, tensor(&[1i64, 2, 3, 4]));
    std::thread::scope(|scope| {
        for (gain, mut piece) in [10, 100].into_iter().zip(x.split_mut(0, &[1, 3]).unwrap()) {
            let stream = Stream::new(device()).unwrap();
            scope.spawn(move || module.affine(InPlace, None, gain, &mut piece).enqueue(&stream).unwrap());
        }
    });
    assert_eq!(x.to_vec()?, [10, 200, 300, 400]);
    Ok(())
}

#[test]
fn dlpack_shares_memory_and_checks_the_dtype() -> Result<()> {
    let (stream, mut x) = (Stream::new(device())?, zeros::<c64>(1));
    let mut imported = Tensor::from_dlpack(x.to_dlpack(&stream)?, &stream)?;
    imported.copy_from_slice(&[c64(1.0, -1.0)])?;
    assert_eq!(x.to_vec()?, [c64(1.0, -1.0)]);
    let error = Tensor::<f64>::from_dlpack(x.to_dlpack(&stream)?, &stream).unwrap_err();
    assert_eq!(error.to_string(), "the tensor is c64, but must be f64");
    assert_eq!(tensor(&[f4e2m1x2(0x21)]).to_vec()?, [f4e2m1x2(0x21)]);
    Ok(())
}

#[crosswarp::cuda_module(targets = ["sm_80"])]
mod halves {
    use crosswarp::{DisjointSlice, bf16, f16, kernel};

    #[kernel]
    fn narrow(x: &[f64], mut half: DisjointSlice<f16>, mut brain: DisjointSlice<bf16>) {
        if let (Some((half, index)), Some((brain, _))) = (half.get_mut_indexed(), brain.get_mut_indexed()) {
            (*half, *brain) = (f16::from_f64(x[index.get()]), bf16::from_f64(x[index.get()]));
        }
    }
}

#[test]
fn the_host_rounds_halves_as_the_device_does() -> Result<()> {
    let mut values = vec![f64::MAX, f64::MIN_POSITIVE, 65520.0];
    for bits in 0..u16::MAX {
        let pairs = [
            [bits, bits + 1].map(|it| f16::from_bits(it).to_f64()),
            [bits, bits + 1].map(|it| bf16::from_bits(it).to_f64()),
        ];
        for [low, high] in pairs {
            let tie = (low + high) / 2.0;
            values.extend([low, tie, tie.next_up(), tie.next_down()].into_iter().filter(|it| !it.is_nan()));
        }
        assert!(pairs[0][0].is_nan() || f16::from_f64(pairs[0][0]).to_bits() == bits);
        assert!(pairs[1][0].is_nan() || pairs[1][0] == f64::from(f32::from_bits(u32::from(bits) << 16)));
    }
    let (mut half, mut brain) = (zeros(values.len()), zeros(values.len()));
    halves::load()?.narrow(&tensor(&values), &mut half, &mut brain).run()?;
    for ((value, half), brain) in values.into_iter().zip(half.to_vec()?).zip(brain.to_vec()?) {
        assert_eq!(
            (f16::from_f64(value).to_bits(), bf16::from_f64(value).to_bits()),
            (half.to_bits(), brain.to_bits()),
            "{value}"
        );
    }
    Ok(())
}
